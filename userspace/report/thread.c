// SPDX-License-Identifier: GPL-2.0
#include "report/thread.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

static struct function *label(const struct thread *thread, const char *name, enum role role)
{
	return functions_label(&thread->flow.stack->calls->functions, name, role);
}

static struct absence *open_absence(const struct thread *thread)
{
	struct absence *last = thread->nr_absences ? &thread->absences[thread->nr_absences - 1] :
						     NULL;

	return last && !last->span.end ? last : NULL;
}

const struct function *thread_absence(const struct thread *thread, uint64_t *since)
{
	const struct absence *absence = open_absence(thread);

	*since = absence ? absence->span.start : 0;
	return absence ? absence->label : NULL;
}

/* They wait for the next branch, which may show that the thread had left its frames. */
static void add_absence(struct thread *thread, const struct event *event)
{
	if (open_absence(thread))
		return;
	if (thread->nr_absences == MAX_ABSENCES)
		thread->absences[MAX_ABSENCES - 1].span.end = 0;
	else
		*ARRAY_APPEND(thread->absences, thread->nr_absences) = (struct absence){
			{ event->time, 0 },
			event->kind == EVENT_SLEEP ? label(thread, "[sleeping]", ROLE_SLEEPING) :
						     label(thread, "[preempted]", ROLE_PREEMPTED) };
}

static void show_absences(struct thread *thread, uint64_t time)
{
	for (size_t i = 0; thread->flow.stack->depth && i < thread->nr_absences; i++) {
		struct time_span span = thread->absences[i].span;

		span.end = MIN(span.end ?: time, time);
		if (span.start < span.end)
			stack_add_span(thread->flow.stack, thread->absences[i].label, span);
	}
	thread->nr_absences = 0;
}

/* Undo stop(): what followed it was no visit to the kernel. */
static void end_at_stop(struct thread *thread)
{
	struct stack *stack = thread->flow.stack;

	if (stack->depth == thread->stop_depth + 1 && stack_top(stack)->start == stack->clock &&
	    stack_top(stack)->function->role == ROLE_KERNEL)
		stack->depth--;
	if (thread->stop.at_return && thread->stop_depth) {
		stack_unwind(stack, thread->stop_depth, thread->last_time);
		stack_unwind(stack, stack_below_tail_calls(stack), thread->last_time);
	}
	thread->nr_absences = 0;
	thread->stopped = false;
}

/* What it did in the gap is not known, so no call goes on across it. */
static void begin_gap(struct thread *thread, const struct function *gap, uint64_t time)
{
	if (!thread->gap) {
		thread->gap_start = thread->stopped ? MAX(time, thread->last_time) :
				    thread->last_time ?: time;
		show_absences(thread, thread->gap_start);
		stack_close(thread->flow.stack, thread->gap_start);
	}
	thread->gap = gap;
	thread->stopped = false;
}

static void end_gap(struct thread *thread, uint64_t time)
{
	if (!thread->gap)
		return;
	stack_add_span(thread->flow.stack, thread->gap, (struct time_span){ thread->gap_start, time });
	thread->gap = NULL;
}

static void enter(struct thread *thread, const struct place *place, uint64_t time,
		  struct frame frame)
{
	frame.function = place->function;
	frame.in_kernel = is_kernel_address(place->address);
	stack_push(thread->flow.stack, frame, time);
}

static void stop(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	struct frame kernel = { .in_kernel = true };

	if (event->kind == EVENT_RETURN)
		stack_unwind(stack, stack_below_tail_calls(stack), event->time);
	else if (event->kind == EVENT_CALL && event->to.address)
		flow_call(&thread->flow, event);
	else if (event->kind == EVENT_JUMP)
		flow_jump(&thread->flow, event);
	thread->stop = *event;
	thread->stopped = true;
	thread->stop_depth = thread->flow.stack->depth;
	if (event->kind == EVENT_SYSCALL || event->kind == EVENT_INTERRUPT) {
		kernel.function = label(thread, event->kind == EVENT_SYSCALL ? "[syscall]" :
					"[interrupt]", ROLE_KERNEL);
		stack_push(stack, kernel, event->time);
	}
}

/* A window opens after the first instruction of a function, which the probe displaces. */
static bool is_in_prologue(const struct event *event)
{
	return event->to.offset <= MAX_INSTRUCTION && !event->after_call;
}

enum resumption {
	RESUME_IN_PLACE,
	RESUME_BY_CALL,		/* or in a signal handler */
	RESUME_BY_RETURN,
	RESUME_BY_JUMP,
	RESUME_BY_SIGRETURN,
	RESUME_ELSEWHERE,
};

/* The trace has no branch for a signal, nor for the instruction that a probe displaces. */
static enum resumption classify(const struct thread *thread, const struct event *event)
{
	const struct event *stop = &thread->stop;
	const struct frame *top;

	if (!thread->stop_depth)
		return event->after_call ? RESUME_BY_RETURN :
		       event->to.offset ? RESUME_ELSEWHERE : RESUME_BY_CALL;
	top = &thread->flow.stack->frames[thread->stop_depth - 1];
	if (event->to.address == stop->from.address)
		return RESUME_IN_PLACE;
	if (top->restorer && stop->kind == EVENT_SYSCALL)
		return RESUME_BY_SIGRETURN;
	/* A signal handler with a probe looks like a step too, but no fiber begins as one. */
	if (steps_over_branch(stop, event) && (event->to.offset || flow_switches_stacks(stop)))
		return stop->at_return ? RESUME_BY_RETURN : RESUME_BY_JUMP;
	if (!event->to.offset)
		return RESUME_BY_CALL;
	if (event->to.address == top->returns_to || (stop->at_return && event->after_call))
		return RESUME_BY_RETURN;
	if (stop->at_return || (is_in_prologue(event) && event->to.address < stop->from.address))
		return RESUME_ELSEWHERE;
	if (is_at_or_after(event->to.address, stop->from.address) ||
	    same_code(top->function, event->to.function))
		return RESUME_IN_PLACE;
	return event->to.function->role == ROLE_SHAPELESS ? RESUME_BY_CALL : RESUME_ELSEWHERE;
}

static void resume_in_user_mode(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	enum resumption how = classify(thread, event);
	uint64_t stopped_at = thread->stop.from.address;
	struct event branch = *event;

	if (how == RESUME_ELSEWHERE) {
		end_at_stop(thread);
		begin_gap(thread, label(thread, "[not traced]", ROLE_GAP), thread->last_time);
		return;
	}
	show_absences(thread, event->time);
	stack_unwind(stack, thread->stop_depth, event->time);
	thread->stopped = false;
	if (how == RESUME_BY_SIGRETURN) {
		/* Another handler may follow at once, and Go's has the thread make a call. */
		stopped_at = stack_top(stack)->returns_to;
		stack_unwind(stack, stack->depth - 1, event->time);
		if (!event->to.offset && event->to.address != stopped_at)
			how = RESUME_BY_CALL;
	}
	branch.from = thread->stop.from;
	if (how == RESUME_BY_CALL)
		enter(thread, &event->to, event->time, (struct frame){
			.returns_to = stack->depth ? stopped_at : 0, .unexplained = stack->depth });
	else if (how == RESUME_BY_RETURN && stack->depth)
		flow_return(&thread->flow, &branch);
	else if (how == RESUME_BY_RETURN)
		stack_unwind_to_older(stack, 0, event->to.function, event->time);
	else if (how == RESUME_BY_JUMP)
		flow_jump(&thread->flow, &branch);
}

/* The trace of a thread stops and goes on within perf's part of a context switch. */
static void stop_in_kernel(struct stack *stack, uint64_t time)
{
	for (size_t depth = stack->depth; depth && stack->frames[depth - 1].in_kernel; depth--) {
		if (stack->frames[depth - 1].function->role == ROLE_SCHEDULE) {
			stack_unwind(stack, depth, time);
			return;
		}
	}
}

static void resume(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	bool in_kernel = is_kernel_address(event->to.address);

	if (thread->stopped && !in_kernel)
		resume_in_user_mode(thread, event);
	else if (!in_kernel && stack->depth)
		begin_gap(thread, label(thread, "[not traced]", ROLE_GAP), event->time);
	stack = thread->flow.stack;
	end_gap(thread, event->time);
	show_absences(thread, event->time);
	if (!stack->depth || (in_kernel && stack_top(stack)->function != event->to.function))
		enter(thread, &event->to, event->time,
		      (struct frame){ .older = !is_in_prologue(event) });
}

static void follow(struct thread *thread, const struct event *event)
{
	bool from_kernel = is_kernel_address(event->from.address);
	bool to_kernel = is_kernel_address(event->to.address);

	/* The decoder has found its way again, and has not said where. */
	if (thread->stopped && !from_kernel)
		begin_gap(thread, label(thread, "[not traced]", ROLE_GAP), thread->last_time);
	end_gap(thread, event->time);
	/* The kernel runs on for a while after it has logged a switch. */
	if (!from_kernel || !open_absence(thread) || event->from.function->role == ROLE_SWITCH_TO)
		show_absences(thread, event->time);
	if (!thread->flow.stack->depth)
		enter(thread, &event->from, event->time, (struct frame){ .older = true });

	if (from_kernel && !to_kernel && event->kind == EVENT_RETURN) {
		if (!thread->stopped)
			stack_unwind(thread->flow.stack, 0, event->time);
		if (!event->stops)
			resume(thread, event);
	} else if (from_kernel && event->stops) {
		stop_in_kernel(thread->flow.stack, event->time);
	} else if (!from_kernel && (event->stops || to_kernel)) {
		stop(thread, event);
		if (!event->stops)
			enter(thread, &event->to, event->time, (struct frame){ 0 });
	} else if (event->kind == EVENT_RETURN) {
		flow_return(&thread->flow, event);
	} else if (event->kind == EVENT_JUMP) {
		flow_jump(&thread->flow, event);
	} else {
		flow_call(&thread->flow, event);
	}
}

void thread_apply(struct thread *thread, const struct event *event)
{
	struct absence *absence = open_absence(thread);

	if (thread->doubt && event->kind == EVENT_WAKE) {
		begin_gap(thread, thread->doubt, absence ? absence->span.start : 0);
		thread->doubt = NULL;
		return;
	}
	if (event->kind == EVENT_SLEEP || event->kind == EVENT_PREEMPT)
		add_absence(thread, event);
	else if (event->kind == EVENT_WAKE && absence)
		absence->span.end = event->time;
	else if (event->kind == EVENT_DOUBT && absence)
		thread->doubt = event->to.function;
	else if (event->kind == EVENT_GAP && (event->time || thread->last_time))
		begin_gap(thread, event->to.function, event->time);
	else if (event->kind == EVENT_RESUME)
		resume(thread, event);
	else if (event->kind < EVENT_RESUME)
		follow(thread, event);
	if (event_is_branch(event))
		thread->last_time = event->time;
}

void thread_finish(struct thread *thread, uint64_t time)
{
	/* A window closes at a return, and nothing tells what the thread did then. */
	if (thread->stopped && (thread->stop.at_return || thread->stop.kind == EVENT_RETURN))
		end_at_stop(thread);
	if (!thread->stopped && !thread->gap && !thread->nr_absences)
		time = thread->last_time;
	end_gap(thread, time);
	show_absences(thread, time);
	stack_close(thread->flow.stack, time);
	free(thread->absences);
	*thread = (struct thread){ .flow = { .fibers = thread->flow.fibers, .own = thread->flow.own,
					     .stack = thread->flow.own } };
}
