// SPDX-License-Identifier: GPL-2.0
#include "report/stack.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/* No two calls begin or end at once, so their times alone tell how they nest. */
static uint64_t advance(struct stack *stack, uint64_t time)
{
	return stack->clock = MAX(time, stack->clock + 1);
}

size_t stack_below_tail_calls(const struct stack *stack)
{
	size_t depth = stack->depth - 1;

	while (depth && stack->frames[depth].tail)
		depth--;
	return depth;
}

bool same_code(const struct function *a, const struct function *b)
{
	return a == b ||
	       (a->role == ROLE_SHAPELESS && b->role == ROLE_SHAPELESS && a->object == b->object);
}

static struct frame *grow(struct stack *stack)
{
	if (stack->depth == stack->capacity) {
		stack->capacity = 2 * stack->capacity + 8;
		stack->frames = XRESIZEVEC(struct frame, stack->frames, stack->capacity);
	}
	return &stack->frames[stack->depth++];
}

void stack_push(struct stack *stack, struct frame frame, uint64_t time)
{
	frame.start = advance(stack, time);
	frame.hidden |= frame.function->role == ROLE_STUB;
	stack->since = stack->since ?: frame.start;
	*grow(stack) = frame;
}

void stack_add_outermost(struct stack *stack, struct function *function)
{
	grow(stack);
	memmove(stack->frames + 1, stack->frames, (stack->depth - 1) * sizeof(*stack->frames));
	stack->frames[0] = (struct frame){ .function = function, .start = stack->since,
					   .older = true };
}

static void pop(struct stack *stack, uint64_t time, unsigned int flags)
{
	const struct frame *frame = &stack->frames[--stack->depth];

	if (!frame->hidden)
		call_log_add(stack->calls, (struct call){
			frame->start, advance(stack, time), frame->function->id, stack->track,
			flags | (frame->older ? CALL_NO_START : 0) });
}

void stack_unwind(struct stack *stack, size_t depth, uint64_t time)
{
	while (stack->depth > depth)
		pop(stack, time, 0);
}

void stack_unwind_to_older(struct stack *stack, size_t depth, struct function *caller,
			   uint64_t time)
{
	uint64_t start = depth ? stack->frames[depth].start : stack->since;

	stack_unwind(stack, depth, time);
	stack_push(stack, (struct frame){ .function = caller, .older = true }, time);
	stack_top(stack)->start = start ?: stack_top(stack)->start;
}

void stack_add_span(struct stack *stack, const struct function *label, struct time_span span)
{
	uint64_t start = advance(stack, span.start);

	call_log_add(stack->calls,
		  (struct call){ start, advance(stack, span.end), label->id, stack->track, 0 });
}

void stack_close(struct stack *stack, uint64_t time)
{
	while (stack->depth)
		pop(stack, time, CALL_NO_END);
	free(stack->frames);
	stack->frames = NULL;
	stack->capacity = 0;
	stack->since = 0;
}
