/* SPDX-License-Identifier: GPL-2.0 */
/* The address filters that a file was recorded with, as the CPU had them. */
#ifndef PTCAP_PERFDATA_FILTER_RANGES_H
#define PTCAP_PERFDATA_FILTER_RANGES_H

#include "perfdata/contents.h"

struct filter_range {
	int32_t pid;		/* the process that had the file mapped there; -1 for the kernel */
	bool stops;		/* it is a tracestop range, not a filter range */
	uint64_t first, last;
};

/* One for each filter and each mapping that holds it. Returns their count; free *@ranges. */
size_t filter_ranges_find(const struct perf_contents *contents, struct filter_range **ranges);

#endif
