/* SPDX-License-Identifier: GPL-2.0 */
/* Where each thread was at a snapshot, from the trace and from the snapshot's own call stacks. */
#ifndef PTCAP_REPORT_STATES_H
#define PTCAP_REPORT_STATES_H

#include "perfdata/contents.h"
#include "report/threads.h"

struct thread_state {
	int32_t tid;
	char comm[COMM_LEN];
	struct backtrace stack;
	/* The innermost frame has gone to this address, where no code is, by that kind of branch. */
	bool went_wild;
	enum event_kind wild_kind;
	uint64_t wild_target;
	/* The trace has the thread, so the members below are set. */
	bool traced;
	uint32_t track;
	const struct function *absence;		/* "[sleeping]", "[preempted]" or NULL */
	uint64_t absent_since;
};

/* Starts zeroed. The thread that caused the snapshot comes first. */
struct thread_states {
	struct thread_state *threads;
	size_t count;
};

/* Give the threads the callers that only @snapshot knows, and describe them in @states. */
void thread_states_take(struct thread_states *states, struct threads *threads,
			struct call_log *calls, const struct trace_snapshot *snapshot);
void thread_states_free(struct thread_states *states);

#endif
