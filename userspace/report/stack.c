// SPDX-License-Identifier: GPL-2.0
#include "report/stack.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

struct open_inlining {
	uint64_t start;
	bool older;
};

/*
 * Move the stack's clock to @time, and by at least 1 ns. So no call is empty, and the times of
 * calls alone tell how they nest.
 */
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
	frame.called_from = stack->depth ? stack_top(stack)->spot : 0;
	frame.inlining = NULL;
	if (!stack->since)
		stack->since = frame.start;
	*grow(stack) = frame;
}

static unsigned int depth_of(const struct inlining *inlining)
{
	return inlining ? inlining->depth : 0;
}

/* A trace enters and leaves inlined code very often, so that does not advance the clock. */
static void leave_inlining(struct stack *stack, struct frame *frame, uint64_t time, uint32_t flags)
{
	const struct open_inlining *open = &stack->inlinings[--stack->nr_inlinings];
	const struct inlining *inlining = frame->inlining;

	frame->inlining = inlining->outer;
	stack->clock = MAX(stack->clock, time);
	if (stack->clock > open->start)
		call_log_add(stack->calls, (struct call){
			.start = open->start, .end = stack->clock, .function = inlining->function->id,
			.spot = inlining->call_spot, .track = stack->track,
			.flags = flags | (frame->flags & CALL_TWINS) |
				 (open->older ? CALL_NO_START : 0) });
}

static void enter_inlining(struct stack *stack, struct frame *frame, const struct inlining *inlining,
			   struct open_inlining open)
{
	if (inlining == frame->inlining)
		return;
	enter_inlining(stack, frame, inlining->outer, open);
	if (stack->nr_inlinings == stack->inlinings_capacity) {
		stack->inlinings_capacity = 2 * stack->inlinings_capacity + 8;
		stack->inlinings = XRESIZEVEC(struct open_inlining, stack->inlinings,
					      stack->inlinings_capacity);
	}
	stack->inlinings[stack->nr_inlinings++] = open;
	frame->inlining = inlining;
}

void stack_move(struct stack *stack, const struct place *place, uint64_t time)
{
	const struct inlining *target, *common;
	struct frame *frame;

	if (!stack->depth || !place->spot)
		return;
	frame = stack_top(stack);
	if (frame->function != place->function || frame->hidden)
		return;
	frame->spot = place->spot;
	common = target = spot_at(&stack->calls->spots, place->spot)->inlining;
	if (target == frame->inlining)
		return;
	while (common != frame->inlining) {
		if (depth_of(common) > depth_of(frame->inlining))
			common = common->outer;
		else
			leave_inlining(stack, frame, time, 0);
	}
	stack->clock = MAX(stack->clock, time);
	enter_inlining(stack, frame, target, (struct open_inlining){ stack->clock, false });
}

void stack_add_outermost(struct stack *stack, struct function *function)
{
	grow(stack);
	memmove(stack->frames + 1, stack->frames, (stack->depth - 1) * sizeof(*stack->frames));
	stack->frames[0] = (struct frame){ .function = function, .start = stack->since,
					   .older = true };
	stack->timed_depth += stack->timed_depth > 0;
	stack->lost_callers = false;
}

static void pop(struct stack *stack, uint64_t time, uint32_t flags)
{
	struct frame *frame = stack_top(stack);

	while (frame->inlining)
		leave_inlining(stack, frame, time, flags);
	if (stack->depth-- == stack->timed_depth)
		stack->timed_depth = 0;
	if (!frame->hidden)
		call_log_add(stack->calls, (struct call){
			.start = frame->start, .end = advance(stack, time),
			.function = frame->function->id, .spot = frame->called_from,
			.track = stack->track,
			.flags = flags | frame->flags | (frame->older ? CALL_NO_START : 0) });
}

void stack_unwind(struct stack *stack, size_t depth, uint64_t time)
{
	while (stack->depth > depth)
		pop(stack, time, 0);
}

/* Add an "[unknown caller]" around all the calls that @stack has had since @start. */
static void add_unknown_caller(struct stack *stack, uint64_t start)
{
	if (start && start < stack->clock)
		call_log_add(stack->calls, (struct call){
			.start = start, .end = stack->clock, .track = stack->track,
			.function = functions_unknown_caller(&stack->calls->functions)->id,
			.flags = CALL_NO_START | CALL_NO_END });
}

/* The spot of the call or system call that ends just before @place */
static uint32_t spot_before(struct call_log *calls, const struct place *place)
{
	if (!place->spot || !place->offset)
		return place->spot;
	return spots_add(&calls->spots, &calls->functions, place->function,
			 spot_at(&calls->spots, place->spot)->offset - 1);
}

static void push_older(struct stack *stack, struct function *function, uint32_t spot, uint64_t start,
		       uint64_t time)
{
	struct frame *frame;

	stack_push(stack, (struct frame){ .function = function, .spot = spot, .older = true,
					  .flags = stack->older_flags,
					  .in_kernel = function->in_kernel }, time);
	frame = stack_top(stack);
	if (start)
		frame->start = start;
	if (spot && !frame->hidden)
		enter_inlining(stack, frame, spot_at(&stack->calls->spots, spot)->inlining,
			       (struct open_inlining){ frame->start, true });
}

/* A direct call of another function shows that @callee was reached by tail calls. */
static bool may_have_called(const struct stack *stack, const struct place *place,
			    const struct function *callee)
{
	const struct object *object = place->function->object;
	uint64_t target;

	if (!place->spot || !callee->start || callee->role == ROLE_STUB)
		return true;
	target = object_called_before(object, spot_at(&stack->calls->spots, place->spot)->offset);
	return !target || object_in_plt(object, target) ||
	       (callee->object == object && callee->start == target);
}

void stack_unwind_to_older(struct stack *stack, size_t depth, const struct place *place,
			   bool returned, uint64_t time)
{
	uint64_t start = depth ? stack->frames[depth].start : stack->since;
	uint32_t spot = spot_before(stack->calls, place);

	if (stack->depth > depth) {
		returned = returned && may_have_called(stack, place, stack->frames[depth].function);
		stack->frames[depth].called_from = returned ? spot : 0;
	}
	stack_unwind(stack, depth, time);
	if (!returned)
		add_unknown_caller(stack, start);
	push_older(stack, place->function, spot, start, time);
}

void stack_begin_at(struct stack *stack, const struct place *place, uint64_t time)
{
	push_older(stack, place->function, spot_before(stack->calls, place), 0, time);
}

void stack_add_label(struct stack *stack, struct call call)
{
	call.start = advance(stack, call.start);
	call.end = advance(stack, call.end);
	call.track = stack->track;
	call_log_add(stack->calls, call);
}

void stack_close(struct stack *stack, uint64_t time)
{
	bool lost_callers = stack->lost_callers && stack->depth && stack->frames[0].older;

	while (stack->depth)
		pop(stack, time, CALL_NO_END);
	if (lost_callers)
		add_unknown_caller(stack, stack->since);
	free(stack->frames);
	free(stack->inlinings);
	*stack = (struct stack){ .calls = stack->calls, .track = stack->track, .clock = stack->clock };
}

struct backtrace stack_backtrace(const struct stack *stack)
{
	struct backtrace backtrace = { 0 };

	for (size_t i = stack->depth; i--;) {
		const struct frame *frame = &stack->frames[i];
		uint32_t spot = frame->spot;

		if (frame->hidden || !function_is_code(frame->function))
			continue;
		for (const struct inlining *each = frame->inlining; each; each = each->outer) {
			*ARRAY_APPEND(backtrace.entries, backtrace.count) =
				(struct stack_entry){ each->function, spot };
			spot = each->call_spot;
		}
		*ARRAY_APPEND(backtrace.entries, backtrace.count) =
			(struct stack_entry){ frame->function, spot };
	}
	return backtrace;
}
