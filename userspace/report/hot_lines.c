// SPDX-License-Identifier: GPL-2.0
#include "report/hot_lines.h"

#include <stdlib.h>

#include "util/array.h"

/*
 * A spot with under 1/LEAST_SHARE of the time is not worth reading its unit's table of lines for.
 */
#define LEAST_SHARE 5000

static int compare_places(const void *left, const void *right)
{
	const struct line_total *a = left, *b = right;

	if (a->function != b->function)
		return ORDER(a->function->id, b->function->id);
	if (a->source.line != b->source.line)
		return ORDER(a->source.line, b->source.line);
	return strcmp(a->source.file, b->source.file);
}

static int compare_times(const void *left, const void *right)
{
	const struct line_total *a = left, *b = right;

	return a->self_ns != b->self_ns ? ORDER(b->self_ns, a->self_ns) : compare_places(a, b);
}

struct line_totals lines_find(const struct spots *spots)
{
	struct line_totals lines = { 0 };
	uint64_t total = 0;
	size_t last = 0;

	for (size_t i = 0; i < spots->count; i++)
		total += spots->all[i]->self_ns;
	for (uint32_t number = 1; number <= spots->count; number++) {
		const struct spot *spot = spot_at(spots, number);
		struct source source = { 0 };

		if (spot->self_ns > total / LEAST_SHARE)
			source = spot_source(spots, number);
		if (source.file)
			*ARRAY_APPEND(lines.items, lines.count) = (struct line_total){
				source, spot->inlining ? spot->inlining->function : spot->function,
				spot->self_ns };
	}
	if (!lines.count)
		return lines;
	qsort(lines.items, lines.count, sizeof(*lines.items), compare_places);
	for (size_t i = 1; i < lines.count; i++) {
		if (compare_places(&lines.items[last], &lines.items[i]))
			lines.items[++last] = lines.items[i];
		else
			lines.items[last].self_ns += lines.items[i].self_ns;
	}
	lines.count = last + 1;
	qsort(lines.items, lines.count, sizeof(*lines.items), compare_times);
	return lines;
}
