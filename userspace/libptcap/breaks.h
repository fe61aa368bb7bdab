/* SPDX-License-Identifier: GPL-2.0 */
/* The places at which a ring's trace breaks off, and the cutting of the trace at them. */
#ifndef PTCAP_LIBPTCAP_BREAKS_H
#define PTCAP_LIBPTCAP_BREAKS_H

#include "libptcap/libptcap.h"

#define MAX_BREAKS 256

struct trace_break {
	/* The trace ends at the position @offset, and is of use again from @resume on. */
	uint64_t offset, resume;
	unsigned int causes;	/* PTCAP_GAP_BIT() of each */
	/* In perf's clock, or 0 where unknown. */
	uint64_t time, until;
	/* The thread that was running, or -1. */
	int32_t pid, tid;
};

/* The breaks of one ring that have not been cut at yet, by position. Start with it zeroed. */
struct breaks {
	size_t count;
	struct trace_break list[MAX_BREAKS];
};

/* The trace between two positions, and the break that ends it. With no break, @end.causes is 0. */
struct trace_cut {
	uint64_t from, to;
	struct trace_break end;
};

/* When the list is full, its two oldest breaks become one that covers the trace between them. */
void breaks_add(struct breaks *breaks, struct trace_break added);

/*
 * Fills @cut with the trace from *@position up to the next break, or up to @end, and moves
 * *@position past both. Returns whether more may follow before @end.
 */
bool breaks_cut(struct breaks *breaks, uint64_t *position, uint64_t end, struct trace_cut *cut);

#endif
