// SPDX-License-Identifier: GPL-2.0
#include "report/flow.h"

#include <sys/param.h>

/*
 * Tail calls nest up to this depth, and further ones are shown side by side. An interpreter that
 * dispatches by tail calls would otherwise nest without end.
 */
#define MAX_TAIL_CALLS	8
/* A function that unwinds the stack may be this far below its top. */
#define UNWINDER_REACH	4
/* After proves_switch() has failed this many times for a function, it is no longer tried. */
#define MAX_FALSE_SWITCHES 64

static void push_target(struct flow *flow, const struct event *event, struct frame frame)
{
	frame.function = event->to.function;
	frame.spot = event->to.spot;
	frame.in_kernel = is_kernel_address(event->to.address);
	stack_push(flow->stack, frame, event->time);
}

static void switch_to(struct flow *flow, struct stack *stack, uint64_t time)
{
	flow->stack = fibers_switch(flow->fibers, flow->stack, stack, time);
}

/* Returns the depth of the frame of a function with @role near the top, or 0. */
static size_t find_near_top(const struct stack *stack, enum role role)
{
	for (size_t depth = stack->depth; depth && stack->depth - depth < UNWINDER_REACH; depth--)
		if (stack->frames[depth - 1].function->role == role)
			return depth;
	return 0;
}

static void park_goroutine(struct flow *flow, uint64_t time)
{
	struct stack *stack = flow->stack;

	if (stack == flow->own) {
		flow->own = fibers_new_stack(flow->fibers, stack->calls->tracks[stack->track]);
		fibers_adopt(flow->fibers, stack);
	}
	if (find_near_top(stack, ROLE_GO_EXIT)) {
		stack_unwind(stack, 0, time);
		stack_close(stack, time);
	}
	flow->parked = stack;
	switch_to(flow, flow->own, time);
	stack_close(flow->own, time);
}

void flow_call(struct flow *flow, const struct event *event)
{
	const struct function *from = event->from.function;
	uint64_t returns_to = event->from.address + event->length;

	/* This is how 32-bit code learns its own address. */
	if (event->to.address == returns_to)
		return;
	if (from->role == ROLE_GO_PARK)
		park_goroutine(flow, event->time);
	/* A call to a label in the same function is part of a retpoline. */
	push_target(flow, event, (struct frame){
		.returns_to = returns_to,
		.hidden = event->kind == EVENT_CALL && event->to.function == from &&
			  event->to.offset && from->role != ROLE_SHAPELESS });
}

static bool land(struct flow *flow, const struct landing *landing, const struct event *event)
{
	if (!landing->stack)
		return false;
	if (landing->stack->other_callers && !landing->stack->timed_depth) {
		fibers_forget_frames(landing->stack, &event->to);
		switch_to(flow, landing->stack, event->time);
		return true;
	}
	switch_to(flow, landing->stack, event->time);
	if (landing->depth)
		stack_unwind(flow->stack, landing->depth, event->time);
	else
		stack_unwind_to_older(flow->stack, 0, &event->to, false, event->time);
	return true;
}

static void start_fiber(struct flow *flow, const struct event *event)
{
	/* Where the function's bounds are not known, neither is whether the fiber is new. */
	if (event->to.offset && event->to.offset != UINT32_MAX) {
		switch_to(flow, fibers_discover(flow->fibers, flow->stack, &event->to), event->time);
		return;
	}
	switch_to(flow, fibers_spawn(flow->fibers, flow->stack), event->time);
	push_target(flow, event, (struct frame){ .older = event->to.offset });
}

/*
 * Go on on another stack. If several fit equally well, a goroutine is taken to be the one that
 * stopped last, as Go's scheduler prefers, and a fiber the one that has waited longest.
 */
static void switch_stacks(struct flow *flow, const struct event *event)
{
	bool go = event->from.function->role == ROLE_GO_RUN;
	bool recovers = go && flow->parked && find_near_top(flow->stack, ROLE_GO_RECOVER);
	struct landing landing;

	if (go && flow->stack == flow->own) {
		stack_unwind(flow->own, 0, event->time);
		stack_close(flow->own, event->time);
	}
	landing_begin(&landing, event);
	if (recovers) {
		landing_try_functions(&landing, flow->parked, flow->parked->depth);
	} else {
		fibers_search(flow->fibers, event, &landing, go);
		landing_try_returns(&landing, flow->stack);
	}
	if (!land(flow, &landing, event))
		start_fiber(flow, event);
}

/* Go on in a frame that is not the top one's caller. Returns false if none is known. */
static bool leave_frames(struct flow *flow, const struct event *event)
{
	struct stack *stack = flow->stack;
	size_t resumed = find_near_top(stack, ROLE_UNWIND_ON);
	bool unwinds = resumed || find_near_top(stack, ROLE_UNWIND);
	struct landing landing;

	landing_begin(&landing, event);
	if (!unwinds)
		landing_try_returns(&landing, stack);
	if (!unwinds && !landing.certain && !is_kernel_address(event->to.address))
		fibers_search(flow->fibers, event, &landing, false);
	/* The caller of _Unwind_Resume has just run its destructors, and is done. */
	if (!landing.stack)
		landing_try_functions(&landing, stack, resumed > 1 ? resumed - 2 : stack->depth);
	if (!landing.stack && unwinds)
		landing = (struct landing){ .stack = stack };
	return land(flow, &landing, event);
}

/* A function that is jumped to a second time begins anew, so a loop of tail calls stays flat. */
static bool jump_back(struct flow *flow, const struct event *event)
{
	struct stack *stack = flow->stack;

	for (size_t i = stack->depth; i--;) {
		struct frame frame = stack->frames[i];

		if (!frame.hidden && same_code(frame.function, event->to.function)) {
			stack_unwind(stack, event->to.offset ? i + 1 : i, event->time);
			frame.older = false;
			frame.flags = 0;
			if (!event->to.offset)
				push_target(flow, event, frame);
			return true;
		}
		if (!frame.tail && !frame.unexplained)
			break;
	}
	return false;
}

bool flow_switches_stacks(const struct event *event)
{
	return event->from.function->role == ROLE_SWITCH ||
	       event->from.function->role == ROLE_GO_RUN;
}

/* The dynamic linker has looked a function up for its first call, and is not its caller. */
static bool binds_lazily(const struct event *event)
{
	const struct object *from = event->from.function->object;

	return from && from->is_loader && event->to.function->object != from && !event->to.offset;
}

static void jump(struct flow *flow, const struct event *event)
{
	struct stack *stack = flow->stack;
	size_t below = stack_below_tail_calls(stack);
	struct frame *top = stack_top(stack);
	uint64_t returns_to = top->returns_to;

	if (event->to.address == returns_to) {
		stack_unwind(stack, below, event->time);
	} else if ((event->to.function->role == ROLE_STUB && top->hidden) || jump_back(flow, event)) {
		return;
	} else if (top->hidden && (!event->to.offset || !top->tail)) {
		/* The stub's frame becomes that of the function that it stands for. */
		top->function = event->to.function;
		top->hidden = top->restorer = false;
	} else if (top->hidden) {
		/* A jump to a return thunk is a return. */
		flow_return(flow, event);
	} else if (binds_lazily(event)) {
		struct frame frame = { .returns_to = returns_to, .tail = top->tail };

		stack_unwind(stack, stack->depth - 1, event->time);
		push_target(flow, event, frame);
	} else if (!event->to.offset || !leave_frames(flow, event)) {
		if (stack->depth - below > MAX_TAIL_CALLS)
			stack_unwind(stack, stack->depth - 1, event->time);
		push_target(flow, event, (struct frame){ .returns_to = returns_to, .tail = true });
	}
}

void flow_jump(struct flow *flow, const struct event *event)
{
	if (same_code(event->from.function, event->to.function))
		return;
	if (flow_switches_stacks(event) && event->to.function->role != ROLE_STUB)
		switch_stacks(flow, event);
	else
		jump(flow, event);
}

/*
 * The frame at @below was entered while the trace was off, and its return shows how: by a call that
 * a probe displaced, or as a signal handler. Returns false if it was by a tail call, in which case
 * the frames below it return too.
 */
static bool explain_by_return(struct flow *flow, const struct event *event, size_t below)
{
	struct stack *stack = flow->stack;
	struct frame *frame = &stack->frames[below];
	uint64_t stopped_at = frame->returns_to;

	if (is_at_or_after(event->to.address, stopped_at) &&
	    (!below || same_code(frame[-1].function, event->to.function))) {
		stack_unwind(stack, below, event->time);
		return true;
	}
	/*
	 * A return to a function's first two bytes follows no call, so it is a signal
	 * handler's return to its restorer. glibc's unwind entry for the restorer begins
	 * a byte early, hence the 1.
	 */
	if (event->to.offset <= 1 || event->to.function->role == ROLE_SHAPELESS) {
		stack_unwind(stack, below, event->time);
		push_target(flow, event, (struct frame){ .returns_to = stopped_at, .hidden = true,
							 .restorer = true });
		return true;
	}
	frame->unexplained = false;
	frame->tail = below;
	for (; frame <= stack_top(stack); frame++)
		frame->returns_to = below ? stack->frames[below - 1].returns_to : 0;
	return false;
}

static void return_to_older(struct flow *flow, const struct event *event, size_t below)
{
	struct stack *stack = flow->stack;
	size_t depth = below;

	/* Callers can be known from --call-stack, or from before the kernel switched threads. */
	while (depth && !same_code(stack->frames[depth - 1].function, event->to.function))
		depth--;
	if (depth) {
		stack_unwind(stack, depth, event->time);
		return;
	}
	stack_unwind_to_older(stack, below, &event->to, true, event->time);
}

/*
 * The thread goes on in a function that has no frame, as after a JIT has replaced one. That function's
 * own return tells its caller. Without that, the stack is no longer known.
 */
static void go_astray(struct flow *flow, const struct event *event)
{
	struct stack *stack = flow->stack;
	size_t depth = stack->depth;
	struct landing landing;

	landing_begin(&landing, event);
	while (landing.first_return.function && depth &&
	       !same_code(stack->frames[depth - 1].function, landing.first_return.function))
		depth--;
	if (landing.first_return.function && depth) {
		stack_unwind(stack, depth, event->time);
		push_target(flow, event,
			    (struct frame){ .returns_to = landing.first_return.address, .older = true });
		return;
	}
	stack_close(stack, event->time);
	stack_begin_at(stack, &event->to, event->time);
	stack->lost_callers = true;
}

void flow_abort(struct flow *flow, const struct event *event)
{
	struct landing landing;

	landing_begin(&landing, event);
	landing_try_functions(&landing, flow->stack, flow->stack->depth);
	if (!land(flow, &landing, event))
		go_astray(flow, event);
}

/*
 * Tells whether this stray return switches stacks, as a program's own swapcontext() does. The proof
 * is that the same RET later goes back to @returns_to.
 */
static bool proves_switch(const struct event *event, uint64_t returns_to)
{
	struct function *function = event->from.function;

	if (function->nr_false_switches == MAX_FALSE_SWITCHES)
		return false;
	if (!landing_comes_back(event, returns_to)) {
		function->nr_false_switches++;
		return false;
	}
	if (function->role == ROLE_PLAIN)
		function->role = ROLE_SWITCH;
	return true;
}

/* The return does not go to the caller. */
static void return_elsewhere(struct flow *flow, const struct event *event)
{
	if (event->to.offset && leave_frames(flow, event))
		return;
	if (proves_switch(event, stack_top(flow->stack)->returns_to))
		start_fiber(flow, event);
	else if (!event->to.offset)
		jump(flow, event);
	else
		go_astray(flow, event);
}

void flow_return(struct flow *flow, const struct event *event)
{
	struct stack *stack = flow->stack;
	size_t below = stack_below_tail_calls(stack);
	const struct frame *top = stack_top(stack);

	if (flow_switches_stacks(event)) {
		switch_stacks(flow, event);
	} else if (event->to.address == top->returns_to) {
		stack_unwind(stack, below, event->time);
	} else if (top->hidden && !top->tail && below) {
		/* A retpoline has replaced the address that its own call left. */
		stack_unwind(stack, below, event->time);
		jump(flow, event);
	} else if (stack->frames[below].unexplained) {
		if (!explain_by_return(flow, event, below))
			flow_return(flow, event);
	} else if (!top->returns_to || is_kernel_address(event->to.address)) {
		return_to_older(flow, event, below);
	} else {
		return_elsewhere(flow, event);
	}
}
