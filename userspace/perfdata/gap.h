/* SPDX-License-Identifier: GPL-2.0 */
/* A gap: a stretch of time for which a file lacks trace or sideband, and its cause. */
#ifndef PTCAP_PERFDATA_GAP_H
#define PTCAP_PERFDATA_GAP_H

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/format.h"

#define GAP_PROGRAM_SIZE 16

/* Whose trace it is: a CPU's, or else, with @cpu -1, a thread's. */
struct trace_owner {
	int32_t cpu, tid;
};

/* All that a gap hides lies between @time and @time + @duration_ns. */
struct trace_gap {
	struct trace_owner owner;
	uint64_t time;		/* 0 if unknown */
	uint64_t duration_ns;	/* 0 if unknown */
	uint32_t cause;		/* enum ptcap_gap_cause */
	bool of_switches;	/* only records of switches were lost; not kept in the file */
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

/*
 * Tells whether a gap of this cause breaks off its CPU's trace, which can then go on only at a PSB.
 */
static inline bool gap_cuts_trace(enum ptcap_gap_cause cause)
{
	return cause <= PTCAP_GAP_VMX && cause != PTCAP_GAP_HARDWARE_OVERFLOW;
}

/* A gap with no duration may last for ever. */
static inline uint64_t gap_end(const struct trace_gap *gap)
{
	return gap->duration_ns ? gap->time + gap->duration_ns : UINT64_MAX;
}

#endif
