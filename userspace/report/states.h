/* SPDX-License-Identifier: GPL-2.0 */
/* Where each thread was at a snapshot, from the trace and from the snapshot's own call stacks. */
#ifndef PTCAP_REPORT_STATES_H
#define PTCAP_REPORT_STATES_H

#include "perfdata/contents.h"
#include "report/threads.h"

struct thread_state {
	int32_t tid;
	char comm[COMM_LEN];
	const struct function **frames;		/* innermost first */
	size_t nr_frames;
	bool traced;				/* it has the rest */
	uint32_t track;
	const struct function *absence;		/* as from thread_absence() */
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
