// SPDX-License-Identifier: GPL-2.0
/* A block counts whole, for the range in which it starts. */
#include <stdlib.h>

#include "count.h"
#include "cpu.h"

_Atomic size_t count_nr_ranges;

/* Sorted and disjoint. Never freed, as other CPUs may be searching it. */
static struct range selected[COUNT_MAX_RANGES];

static int compare_starts(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static int compare_ip(const void *key, const void *element)
{
	const struct range *range = element;
	u64 ip = *(const u64 *)key;

	return (ip >= range->end) - (ip < range->start);
}

/* Other CPUs notice at their next interrupt or far branch. */
void count_select(const struct range *ranges, size_t count)
{
	size_t kept = 0;

	count_nr_ranges = 0;
	memcpy(selected, ranges, count * sizeof(*ranges));
	qsort(selected, count, sizeof(*selected), compare_starts);
	for (size_t i = 0; i < count; i++) {
		if (kept && selected[i].start <= selected[kept - 1].end)
			selected[kept - 1].end = MAX(selected[kept - 1].end, selected[i].end);
		else
			selected[kept++] = selected[i];
	}
	count_nr_ranges = kept;
}

void count_block(struct cpu *cpu, u64 ip, unsigned int instructions)
{
	if (bsearch(&ip, selected, count_nr_ranges, sizeof(*selected), compare_ip))
		cpu->stats[STAT_INSTRUCTIONS] += instructions;
	if (!(ip & BIT(63)))
		cpu->stats[STAT_USER_INSTRUCTIONS] += instructions;
}
