/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the gaps that show only in a file's trace, and that no record tells of. */
#ifndef PTCAP_PERFDATA_GAPS_H
#define PTCAP_PERFDATA_GAPS_H

#include "perfdata/contents.h"

/* An overflowing CPU can write an OVF every few bytes. Past this many gaps, they are counted. */
#define MAX_LISTED_GAPS 1000000

/*
 * Add to contents->gaps those that show only in the trace, and sort all by time:
 * hardware overflows, and the laps between perf's snapshots. @unlisted is set to
 * the number that were only counted.
 */
int perf_contents_find_gaps(struct perf_contents *contents, uint64_t *unlisted);

#endif
