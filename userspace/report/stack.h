/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that are open on one track. */
#ifndef PTCAP_REPORT_STACK_H
#define PTCAP_REPORT_STACK_H

#include "report/call_log.h"

struct frame {
	struct function *function;
	uint64_t start;
	uint64_t returns_to;	/* 0 if that is not known */
	bool older;		/* it was entered before @start */
	bool tail;		/* it was jumped to, and returns for the frame below too */
	bool hidden;		/* it is not shown */
	bool in_kernel;
	/*
	 * It was entered while the trace was off at @returns_to: as a signal handler,
	 * or by the CALL or JMP that a probe displaced. Its return will tell.
	 */
	bool unexplained;
	bool restorer;		/* it ends a signal handler, with sigreturn(2) */
};

struct stack {
	struct call_log *calls;
	uint32_t track;
	struct frame *frames;
	size_t depth;
	uint64_t since;		/* it is known from then on; 0 if it is not */
	uint64_t clock;		/* the last time at which a call began or ended */

	/* private */
	size_t capacity;
};

static inline struct frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth - 1];
}

/* The depth below the frames that the next return ends. The stack is not empty. */
size_t stack_below_tail_calls(const struct stack *stack);

/* Tells whether they are one function, or may be for all that is known. */
bool same_code(const struct function *a, const struct function *b);

void stack_push(struct stack *stack, struct frame frame, uint64_t time);

/* Put a caller that is older than the trace under all the frames. */
void stack_add_outermost(struct stack *stack, struct function *function);

/* End the frames above @depth. */
void stack_unwind(struct stack *stack, size_t depth, uint64_t time);

/* The same, and go on in @caller, which has called them and has no frame yet. */
void stack_unwind_to_older(struct stack *stack, size_t depth, struct function *caller,
			   uint64_t time);

/* Show a stretch of time as a call from the top frame. */
void stack_add_span(struct stack *stack, const struct function *label, struct time_span span);

/* Nothing more is known of the frames. */
void stack_close(struct stack *stack, uint64_t time);

#endif
