/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns all the stacks of a trace, and finds the suspended one on which a thread goes on after a
 * switch of fibers or goroutines.
 */
#ifndef PTCAP_REPORT_FIBERS_H
#define PTCAP_REPORT_FIBERS_H

#include "report/landing.h"
#include "report/scene.h"
#include "util/numbers.h"

/* Past this many suspended stacks, the one that has waited longest is forgotten. */
#define MAX_SUSPENDED 4096

/* Starts zeroed, but for @calls and @scene. */
struct fibers {
	struct call_log *calls;
	const struct scene *scene;
	uint32_t nr_fibers;

	/* private */
	struct stack **all, **suspended;	/* @suspended is in the order of suspension */
	size_t count, nr_suspended;
	/* These processes have been seen since their exec with no gap, so all their fibers are known. */
	struct number_set known_pids;
	uint64_t last_loss;			/* the end of the latest gap of any thread */
};

/* Returns an empty stack, with a track like @track. */
struct stack *fibers_new_stack(struct fibers *fibers, struct call_track track);

/*
 * An empty stack for a fiber of the same process as @like. The stack of a fiber
 * that has ended may be reused.
 */
struct stack *fibers_spawn(struct fibers *fibers, const struct stack *like);

/* A stack for a fiber that goes on at @place, and that the trace has not seen stop there. */
struct stack *fibers_discover(struct fibers *fibers, const struct stack *like,
			      const struct place *place);

/* The suspended @stack goes on at @place, but a twin with other frames may be the one that does. */
void fibers_forget_frames(struct stack *stack, const struct place *place);

/* Make @stack, which was taken for a thread's own, a fiber's. */
void fibers_adopt(struct fibers *fibers, const struct stack *stack);

/* Let a thread go from @from to @to. Returns @to. */
struct stack *fibers_switch(struct fibers *fibers, struct stack *from, struct stack *to,
			    uint64_t time);

/*
 * Try the suspended stacks of the process, for the branch in @event. The trace has no stack pointer,
 * so fibers that wait at one place are twins, and their calls get CALL_TWINS.
 */
void fibers_search(struct fibers *fibers, const struct event *event, struct landing *landing,
		   bool are_goroutines);

/* From an exec on, the trace has every fiber of the process, until some of it is lost. */
void fibers_note_exec(struct fibers *fibers, int32_t pid);
void fibers_note_loss(struct fibers *fibers, const struct stack *stack, uint64_t time);

/* Close the suspended stacks of a process. */
void fibers_end_process(struct fibers *fibers, int32_t pid);

/* Close every stack, and free them. Those that are suspended have been so until @time. */
void fibers_finish(struct fibers *fibers, uint64_t time);

#endif
