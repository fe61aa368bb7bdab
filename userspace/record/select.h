/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides what a snapshot holds and lacks. These are functions of their arguments alone: they
 * read no clock, ring or file.
 */
#ifndef PTCAP_RECORD_SELECT_H
#define PTCAP_RECORD_SELECT_H

#include "libptcap/copy.h"
#include "perfdata/timing.h"
#include "sideband/switches.h"

#define NO_TRACE UINT64_MAX

/* What the file has of one CPU */
struct coverage {
	/* The time of the first trace: NO_TRACE if there is none, and 0 if it is not known. */
	uint64_t begins_at;
	/* What ran before this time lies outside the file. */
	uint64_t whole_from;
	/* The causes of a gap that no PSB has ended yet. It goes on in the next snapshot or file. */
	unsigned int open_causes;
};

struct cpu_copy {
	int cpu;
	struct aux_copy trace;
	/* The breaks that no snapshot has written yet: the driver's, and one for each freeze */
	struct breaks breaks;
	struct turns turns;
	/* Sideband from before this time is forgotten, so older trace would not decode. */
	uint64_t horizon;
	struct coverage coverage;
};

/* All times are in perf's clock. */
struct copies {
	struct cpu_copy *cpus;
	size_t nr_cpus;
	struct trace_timing timing;
	/* A TSC packet outside these times is a virtual machine's. */
	uint64_t started_at, now;
	/* The trace has not been paused since this time. */
	uint64_t enabled_at;
	/* When the copying for the snapshot before this one began, or @started_at */
	uint64_t last_copy;
	/* The times of the first and the latest snapshot of the file, this one included */
	uint64_t first_time, time;
};

struct cpu_selection {
	/* What to write, in this order. A break with causes is a gap. */
	struct trace_cut *pieces;
	size_t nr_pieces;
	/* The pieces begin at this offset in the copy, and need sideband from @since on. */
	size_t start;
	uint64_t since;		/* NO_TRACE if there is nothing to decode, or 0 if not known */
	/* If trace was overwritten before @start, the time at which that ended; otherwise 0 */
	uint64_t lapped_until;
	/* The next snapshot starts from these, in place of those in struct cpu_copy. */
	struct breaks breaks;
	struct coverage coverage;
};

struct selection {
	/* No CPU's trace was overwritten from this time on. */
	uint64_t reaches_to;
	size_t nr_cpus;
	struct cpu_selection cpus[];
};

struct selection *select_trace(const struct copies *copies);
void selection_free(struct selection *selection);

/* Returns the time of the last PSB in @trace, or 0 if it does not tell. */
uint64_t select_last_time(const struct copies *copies, const struct aux_copy *trace);

struct timed_call {
	uint32_t tid;
	uint64_t start, end;
};

struct verdict {
	bool is_complete;
	/* If a ring has overwritten part of the call, the time up to which it has; otherwise 0 */
	uint64_t lapped_until;
};

/* Judge whether the file has all of @call, once @selection is written. @gaps are the ledger's. */
struct verdict select_verdict(const struct copies *copies, const struct selection *selection,
			      const struct trace_gap *gaps, size_t nr_gaps, struct timed_call call);

#endif
