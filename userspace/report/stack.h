/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that are open on one track. */
#ifndef PTCAP_REPORT_STACK_H
#define PTCAP_REPORT_STACK_H

#include "report/call_log.h"

struct frame {
	struct function *function;
	uint64_t start;
	uint64_t returns_to;	/* 0 if that is not known */
	uint32_t spot;		/* where in @function the thread last was */
	uint32_t flags;		/* CALL_TWINS and CALL_TIMED */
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

	/* private */
	uint32_t called_from;
	const struct inlining *inlining;
};

/* A frame as it is shown, which may be an inlined function's */
struct stack_entry {
	const struct function *function;
	uint32_t spot;		/* where in @function the thread is */
};

/* Innermost first. Its owner frees @entries. */
struct backtrace {
	struct stack_entry *entries;
	size_t count;
};

struct stack {
	struct call_log *calls;
	uint32_t track;
	struct frame *frames;
	size_t depth;
	uint64_t since;		/* it is known from then on; 0 if it is not */
	uint64_t clock;		/* the last time at which a call began or ended */
	bool lost_callers;	/* it began after a gap, so unknown frames lie below its own */
	uint32_t older_flags;	/* for the frames that are found to be older than it */
	size_t timed_depth;	/* the depth of its frame with CALL_TIMED, from 1; or 0 */

	/* These are for fibers.c, while the stack is suspended. */
	bool has_twins;		/* another fiber has gone on from where the timed call waits */
	bool mixed_up;		/* it may have been taken for a twin, or a twin for it */
	bool other_callers;	/* such a twin may have had other frames */

	/* private */
	size_t capacity;
	struct open_inlining *inlinings;	/* those of all the frames, outermost first */
	size_t nr_inlinings, inlinings_capacity;
};

static inline struct frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth - 1];
}

/* The depth below the frames that the next return ends. The stack is not empty. */
size_t stack_below_tail_calls(const struct stack *stack);

/* Tells whether @a and @b are one function, or may be for all that is known. */
bool same_code(const struct function *a, const struct function *b);

void stack_push(struct stack *stack, struct frame frame, uint64_t time);

/* The thread is at @place. If that is in the top frame, it may enter or leave inlined functions. */
void stack_move(struct stack *stack, const struct place *place, uint64_t time);

/* Put a caller that is older than the trace under all the frames. */
void stack_add_outermost(struct stack *stack, struct function *function);

/* End the frames above @depth. */
void stack_unwind(struct stack *stack, size_t depth, uint64_t time);

/*
 * Like stack_unwind(), and then go on at @place, whose function has no frame yet and so is older
 * than the trace. Unless the thread has @returned to @place from the frames that end, an unknown
 * caller is put between that function and them.
 */
void stack_unwind_to_older(struct stack *stack, size_t depth, const struct place *place,
			   bool returned, uint64_t time);

/* Begin the empty @stack with the function at @place, which it has been in since @time. */
void stack_begin_at(struct stack *stack, const struct place *place, uint64_t time);

/* Show a stretch of time as a call from the top frame. @call has all but its track. */
void stack_add_label(struct stack *stack, struct call call);

/* End all the frames with CALL_NO_END, since nothing more is known of them. */
void stack_close(struct stack *stack, uint64_t time);

struct backtrace stack_backtrace(const struct stack *stack);

#endif
