/* SPDX-License-Identifier: GPL-2.0 */
/* A place where a file lacks something, and the count of those that a capture has left. */
#ifndef PTCAP_PERFDATA_GAP_H
#define PTCAP_PERFDATA_GAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "perfdata/format.h"

#define GAP_PROGRAM_SIZE 16

/* Whose trace it is: a CPU's, or else, with @cpu -1, a thread's. */
struct trace_owner {
	int32_t cpu, tid;
};

/* All that it hides lies between its two times. */
struct trace_gap {
	struct trace_owner owner;
	uint64_t time;		/* 0 if unknown */
	uint64_t duration_ns;	/* 0 if unknown */
	uint32_t cause;		/* enum ptcap_gap_cause */
	bool of_switches;	/* a capture knows that no other sideband was lost */
	/* With @cuts, the stream breaks at this trace_piece.offset. */
	bool cuts;
	uint64_t offset;
	char program[GAP_PROGRAM_SIZE];	/* for PTCAP_GAP_DETACHED, as the kernel names it */
};

/* Tells whether gaps of this cause are part of taking snapshots, and so no failure. */
static inline bool gap_is_expected(enum ptcap_gap_cause cause)
{
	return cause == PTCAP_GAP_OVERWRITTEN || cause == PTCAP_GAP_FROZEN;
}

/* Tells whether its CPU's trace breaks off, and goes on at a PSB if it does at all. */
static inline bool gap_cuts_trace(enum ptcap_gap_cause cause)
{
	return cause <= PTCAP_GAP_VMX && cause != PTCAP_GAP_HARDWARE_OVERFLOW;
}

/* What a capture has written. Starts zeroed, but for @keeps_gaps. */
struct trace_totals {
	_Atomic uint64_t bytes;
	_Atomic uint64_t gaps[PTCAP_NR_GAP_CAUSES];
	char detached[GAP_PROGRAM_SIZE];	/* the last such program */

	/* For a writer with one thread. When they grow too many, one gap stands for them all. */
	bool keeps_gaps;
	struct trace_gap *kept;
	size_t nr_kept;
};

/* Every gap of a capture comes through here, and whatever judges the capture reads @totals. */
void totals_add_gap(struct trace_totals *totals, const struct trace_gap *gap);

#endif
