/* SPDX-License-Identifier: GPL-2.0 */
/* What calls, returns and jumps do to the stack of a thread. */
#ifndef PTCAP_REPORT_FLOW_H
#define PTCAP_REPORT_FLOW_H

#include "report/fibers.h"

struct flow {
	struct fibers *fibers;
	struct stack *own;	/* the thread's */
	struct stack *stack;	/* the one that it is running on */
	struct stack *parked;	/* the goroutine that it last left */
};

/* Tells whether the branch leaves a function that is known to go on on another stack. */
bool flow_switches_stacks(const struct event *event);

/* For these the stack is not empty, and @event has a target. */
void flow_call(struct flow *flow, const struct event *event);
void flow_return(struct flow *flow, const struct event *event);
void flow_jump(struct flow *flow, const struct event *event);
void flow_abort(struct flow *flow, const struct event *event);

#endif
