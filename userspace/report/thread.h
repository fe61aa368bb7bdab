/* SPDX-License-Identifier: GPL-2.0 */
/* One thread: its branches, and the stretches in which it has none to show. */
#ifndef PTCAP_REPORT_THREAD_H
#define PTCAP_REPORT_THREAD_H

#include "report/flow.h"

/* The times that a thread leaves the CPU within one system call. More are joined to the last. */
#define MAX_ABSENCES 256

struct absence {
	struct time_span span;	/* it has no end while it lasts */
	const struct function *label;
};

/* Starts zeroed, but for @flow. */
struct thread {
	struct flow flow;
	uint64_t last_time;		/* of its last branch */

	/* private */
	struct event stop;		/* the branch that left user mode or the trace */
	bool stopped;
	size_t stop_depth;
	const struct function *gap;	/* the one that it is in, if any */
	uint64_t gap_start;
	const struct function *doubt;	/* the one that it may have been in */
	struct absence *absences;	/* since its last branch */
	size_t nr_absences;
};

/* Take a branch, a context switch or a gap. */
void thread_apply(struct thread *thread, const struct event *event);

/* Returns "[sleeping]" or "[preempted]", or NULL if it is on a CPU. */
const struct function *thread_absence(const struct thread *thread, uint64_t *since);

/* Nothing follows. If it is waiting, that has lasted until @time. */
void thread_finish(struct thread *thread, uint64_t time);

#endif
