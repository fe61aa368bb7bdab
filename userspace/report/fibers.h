/* SPDX-License-Identifier: GPL-2.0 */
/* All the stacks of a trace, and those among them that no thread is running. */
#ifndef PTCAP_REPORT_FIBERS_H
#define PTCAP_REPORT_FIBERS_H

#include "report/landing.h"

/* Past this many suspended stacks, the one that has waited longest is forgotten. */
#define MAX_SUSPENDED 4096

/* Starts zeroed, but for @calls. */
struct fibers {
	struct call_log *calls;

	/* private */
	struct stack **all, **suspended;	/* the latter in the order in which they stopped */
	size_t count, nr_suspended;
	uint32_t nr_fibers;
};

/* Returns an empty stack, with a track like @track. */
struct stack *fibers_new_stack(struct fibers *fibers, struct call_track track);

/* An empty stack for a fiber of the process that has @like. It may be one that has ended. */
struct stack *fibers_spawn(struct fibers *fibers, const struct stack *like);

/* What was taken for a thread's own stack is a fiber's. */
void fibers_adopt(struct fibers *fibers, const struct stack *stack);

/* Let a thread go from @from to @to. Returns @to. */
struct stack *fibers_switch(struct fibers *fibers, struct stack *from, struct stack *to,
			    uint64_t time);

/* Try the suspended stacks of the process that has @like. */
void fibers_search(struct fibers *fibers, const struct stack *like, struct landing *landing,
		   bool newest_first);

/* Close the suspended stacks of a process. */
void fibers_end_process(struct fibers *fibers, int32_t pid);

/* Close every stack, and free them. Those that are suspended have been so until @time. */
void fibers_finish(struct fibers *fibers, uint64_t time);

#endif
