/* SPDX-License-Identifier: GPL-2.0 */
/* One thread: its branches, and the stretches in which it has none to show. */
#ifndef PTCAP_REPORT_THREAD_H
#define PTCAP_REPORT_THREAD_H

#include "report/absences.h"
#include "report/flow.h"

/* A call, return or jump to where no code is */
struct wild_branch {
	enum event_kind kind;
	uint64_t target;
	struct backtrace from;		/* it has no entries if there was no such branch */
};

/* Starts zeroed, but for @flow. A thread that has had no trace has only flow.fibers. */
struct thread {
	struct flow flow;
	uint64_t last_time;		/* of its last branch */
	struct absences absences;
	struct wild_branch wild;	/* its last wild branch, if no code has run since */

	/* private */
	struct event stop;		/* the branch that left user mode or the trace */
	bool stopped;
	size_t stop_depth;
	uint64_t probe_end;		/* where it has just gone on after a probe, or 0 */
	const struct function *gap;	/* the label of the gap that it is in, if any */
	struct time_span gap_span;
	uint64_t lost_until;		/* the end of its last gap, shown or not */
	bool untraced;			/* @gap is for code outside a window or a filter */
	bool switched;			/* a switch or its birth has been seen */
	/* It has run since its last absence, in overwritten trace. */
	bool ran_unseen;
};

/* Take a branch, a context switch, a gap or its birth. */
void thread_apply(struct thread *thread, const struct event *event);

/*
 * The thread has no more events. If it is off the CPU or in the kernel,
 * that has lasted until @time.
 */
void thread_finish(struct thread *thread, uint64_t time);

#endif
