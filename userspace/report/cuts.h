/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts: the stretches for which a CPU's trace is missing, from the file's ledger of gaps. */
#ifndef PTCAP_REPORT_CUTS_H
#define PTCAP_REPORT_CUTS_H

#include "perfdata/contents.h"
#include "report/time_span.h"

struct cut {
	struct trace_owner owner;
	/*
	 * The span starts at 0 for trace that a ring had overwritten before the file's first PSB.
	 */
	struct time_span span;
	enum ptcap_gap_cause cause;
};

struct cuts {
	struct cut *all;		/* by owner, and then by time */
	size_t count;
	struct time_span extent;	/* from the file's first PSB to its last */
};

/* Also adds to contents->gaps those that show only in the trace. Free @cuts also on failure. */
int cuts_find(struct cuts *cuts, struct perf_contents *contents);
void cuts_free(struct cuts *cuts);

/* The times of the PSBs of @owner's stream, in order. Returns their count; free *@times. */
size_t cuts_list_psbs(const struct perf_contents *contents, struct trace_owner owner,
		      uint64_t **times);

/* The index of the first cut of @owner, or of a later owner's. */
size_t cuts_first_of(const struct cuts *cuts, struct trace_owner owner);

#endif
