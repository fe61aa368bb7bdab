/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which frame a longjmp, an exception or a switch of stacks goes on in. Many may be in the
 * same function, and the trace has no stack pointer. The returns that follow tell them apart.
 */
#ifndef PTCAP_REPORT_LANDING_H
#define PTCAP_REPORT_LANDING_H

#include "report/stack.h"

#define MAX_WITNESSES 64

struct landing {
	struct stack *stack;	/* the best so far, or NULL */
	size_t depth;		/* the frames that it keeps */
	bool certain;		/* none can be better */
	/*
	 * Where the first return after the branch goes, of those that end a frame from before the
	 * branch. It is zeroed if there is none.
	 */
	struct place first_return;

	/* private */
	struct place target;
	uint64_t returns[MAX_WITNESSES];
	size_t nr_returns;
	int score;
};

/* Begin the search for where the branch @event lands, by collecting the returns that follow it. */
void landing_begin(struct landing *landing, const struct event *event);

/* Try the frames that stopped in a call that returns to the target. Of equals, the first wins. */
void landing_try_returns(struct landing *landing, struct stack *stack);

/* Try the frames below @depth that are in the target's function, even if the returns disagree. */
void landing_try_functions(struct landing *landing, struct stack *stack, size_t depth);

/* Tells whether the returns that follow end the frame of landing->stack at @depth, from 1. */
bool landing_ends_frame(const struct landing *landing, size_t depth);

/* Tells whether the thread stays on the stack that @event goes to, until @time or its trace's end. */
bool landing_lasts_until(const struct event *event, uint64_t time);

/* Tells whether the return that @event is will, on a later turn, go back to @address. */
bool landing_comes_back(const struct event *event, uint64_t address);

#endif
