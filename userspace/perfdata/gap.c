// SPDX-License-Identifier: GPL-2.0
#include "perfdata/gap.h"

#include <sys/param.h>

#include "util/array.h"

#define MAX_KEPT_GAPS 65536

static void merge_kept(struct trace_totals *totals)
{
	uint64_t from = UINT64_MAX, until = 0;

	for (size_t i = 0; i < totals->nr_kept; i++) {
		const struct trace_gap *gap = &totals->kept[i];

		from = MIN(from, gap->time);
		until = MAX(until, gap->time + gap->duration_ns);
	}
	totals->kept[0] = (struct trace_gap){ .owner = { -1, -1 }, .time = from,
					      .duration_ns = until - from,
					      .cause = PTCAP_GAP_HARDWARE_OVERFLOW };
	totals->nr_kept = 1;
}

void totals_add_gap(struct trace_totals *totals, const struct trace_gap *gap)
{
	totals->gaps[MIN(gap->cause, PTCAP_NR_GAP_CAUSES - 1)]++;
	if (gap->program[0])
		memcpy(totals->detached, gap->program, sizeof(totals->detached));
	if (!totals->keeps_gaps)
		return;
	if (totals->nr_kept == MAX_KEPT_GAPS)
		merge_kept(totals);
	*ARRAY_APPEND(totals->kept, totals->nr_kept) = *gap;
}
