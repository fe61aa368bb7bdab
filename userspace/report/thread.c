// SPDX-License-Identifier: GPL-2.0
#include "report/thread.h"

#include <stdlib.h>
#include <sys/param.h>

#include "symbols/match.h"
#include "util/array.h"

static struct functions *functions_of(const struct thread *thread)
{
	return &thread->flow.fibers->calls->functions;
}

static const struct scene *scene_of(const struct thread *thread)
{
	return thread->flow.fibers->scene;
}

static void show_absences(struct thread *thread, uint64_t time)
{
	if (thread->absences.count)
		absences_show(&thread->absences, 0, thread->flow.stack, time);
}

/* The frame that stop() pushed for a visit to the kernel, or NULL */
static struct frame *kernel_frame(const struct thread *thread)
{
	const struct stack *stack = thread->flow.stack;

	if (!thread->stopped || stack->depth <= thread->stop_depth ||
	    stack->frames[thread->stop_depth].function->role != ROLE_KERNEL)
		return NULL;
	return &stack->frames[thread->stop_depth];
}

/* Tell faults and probes from interrupts, once it is known that the visit lasted until @time. */
static void name_interrupt(struct thread *thread, uint64_t time, bool is_probe)
{
	const struct scene *scene = scene_of(thread);
	const struct event *stop = &thread->stop;
	struct time_span span = { stop->time - MIN(stop->time, scene->resolution_ns), time };
	struct frame *frame = kernel_frame(thread);

	if (!frame || stop->kind != EVENT_INTERRUPT)
		return;
	/*
	 * The trace ends inside the probe that fires the trigger, so no
	 * branch shows that it was one.
	 */
	is_probe |= scene->timed.ended && stop->tid == scene->timed.tid &&
		    span.start <= scene->timed.span.end && scene->timed.span.end <= span.end;
	if (schedule_has_fault(scene->schedule, stop->tid, stop->from.address, span))
		frame->function = functions_label(functions_of(thread), "[page fault]", ROLE_KERNEL);
	else if (is_probe)
		frame->function = functions_label(functions_of(thread), "[probe]", ROLE_KERNEL);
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
	thread->absences.count = 0;
	thread->stopped = false;
}

static void end_gap(struct thread *thread, uint64_t time)
{
	if (!thread->gap)
		return;
	time = MIN(time, thread->gap_span.end);
	stack_add_label(thread->flow.stack, (struct call){
		.start = thread->gap_span.start, .end = time, .function = thread->gap->id });
	fibers_note_loss(thread->flow.fibers, thread->flow.stack, time);
	thread->lost_until = time;
	/* Outside a window the thread runs on between its absences, and nothing tells where. */
	if (thread->untraced)
		thread->absences.count = 0;
	thread->gap = NULL;
	thread->untraced = false;
}

/* What the thread did in @span is not known, so no call goes on across it. */
static void begin_gap(struct thread *thread, const struct function *gap, struct time_span span)
{
	struct stack *stack = thread->flow.stack;
	struct absence *open = absences_open(&thread->absences);

	if (thread->gap && span.start > thread->gap_span.end)
		end_gap(thread, span.start);
	if (!thread->gap) {
		thread->gap_span.start = MAX(span.start, thread->last_time);
		if (open)
			thread->gap_span.start = MAX(thread->gap_span.start, open->span.start);
		name_interrupt(thread, thread->gap_span.start, false);
		show_absences(thread, thread->gap_span.start);
		stack_close(stack, thread->gap_span.start);
	}
	thread->gap = gap;
	thread->gap_span.end = span.end;
	thread->stopped = thread->untraced = false;
	stack->lost_callers = true;
}

static void begin_untraced(struct thread *thread, uint64_t time)
{
	begin_gap(thread, functions_label(functions_of(thread), "[not traced]", ROLE_GAP),
		  (struct time_span){ time, UINT64_MAX });
	thread->untraced = true;
	thread->flow.stack->lost_callers = false;
}

static void on_gap(struct thread *thread, const struct event *event)
{
	struct time_span span = { MAX(event->time, scene_of(thread)->since), event->gap.until };

	/* What precedes a thread's first trace is not shown as a gap. */
	if ((event->gap.before_trace && !thread->last_time) || !span_length(span)) {
		thread->ran_unseen = true;
		thread->lost_until = span.end;
	} else {
		begin_gap(thread, event->gap.label, span);
	}
}

static void leave_cpu(struct thread *thread, const struct event *event)
{
	const struct wait *wait = schedule_wait_at(scene_of(thread)->schedule, event->tid, event->time);
	struct stack *stack = thread->flow.stack;
	struct frame *frame;

	if (absences_open(&thread->absences))
		return;
	if (!thread->untraced)
		end_gap(thread, event->time);
	if (!stack || !stack->depth)
		absences_show(&thread->absences, 0, thread->untraced ? NULL : stack, event->time);
	absences_add(&thread->absences, (struct absence){
		.span.start = event->time, .preempted = event->kind == EVENT_PREEMPT, .wait = wait });
	thread->ran_unseen = false;
	frame = kernel_frame(thread);
	if (frame && wait && wait->syscall >= 0 && thread->stop.kind == EVENT_SYSCALL)
		frame->function = functions_syscall(functions_of(thread), wait->syscall);
}

/* An absence is cut short where the thread may have run in trace that was overwritten. */
static void doubt_absence(struct thread *thread, const struct event *event)
{
	struct absence *last = absences_last(&thread->absences), rest = *last;
	struct time_span blind = schedule_blind_part(scene_of(thread)->schedule, event->tid, last->span);

	if (!span_length(blind) || thread->untraced)
		return;
	if (thread->last_time) {
		begin_gap(thread, functions_gap(functions_of(thread), ptcap_gap_name(PTCAP_GAP_OVERWRITTEN)),
			  blind);
		end_gap(thread, blind.end);
	} else {
		thread->absences.count--;
	}
	thread->lost_until = MAX(thread->lost_until, blind.end);
	rest.span.start = blind.end;
	rest.assumed = true;
	absences_add(&thread->absences, rest);
}

static void return_to_cpu(struct thread *thread, const struct event *event)
{
	const struct scene *scene = scene_of(thread);
	const struct wait *wait = schedule_wait_at(scene->schedule, event->tid, event->time);
	struct absence *open;

	/* A thread whose first record is this switch has been off the CPU for all that the file has. */
	if (!thread->switched && !thread->last_time)
		absences_add(&thread->absences, (struct absence){
			.span.start = scene->trace_start, .assumed = true,
			.wait = wait && wait->woken_at ? wait : NULL });
	open = absences_open(&thread->absences);
	if (!open)
		return;
	open->span.end = event->time;
	if (event->time < scene->since)
		thread->absences.count = 0;
	else
		doubt_absence(thread, event);
}

static void enter(struct thread *thread, const struct place *place, uint64_t time,
		  struct frame frame)
{
	frame.function = place->function;
	frame.spot = place->spot;
	frame.in_kernel = is_kernel_address(place->address);
	stack_push(thread->flow.stack, frame, time);
}

static void stop(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	struct frame kernel = { .in_kernel = true };

	if (event->kind == EVENT_RETURN && !event->wild)
		stack_unwind(stack, stack_below_tail_calls(stack), event->time);
	else if (event->kind == EVENT_CALL && event->to.address)
		flow_call(&thread->flow, event);
	else if (event->kind == EVENT_JUMP && event->to.address)
		flow_jump(&thread->flow, event);
	thread->stop = *event;
	thread->stopped = true;
	thread->stop_depth = thread->flow.stack->depth;
	if (event->kind == EVENT_SYSCALL)
		kernel.function = functions_syscall(functions_of(thread), event->syscall);
	else if (event->kind == EVENT_INTERRUPT)
		kernel.function = functions_label(functions_of(thread), "[interrupt]", ROLE_KERNEL);
	if (kernel.function)
		stack_push(stack, kernel, event->time);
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
	/*
	 * A signal handler that begins with a probe looks like a stepped branch too. So a branch to
	 * a function's start is believed only if it switches stacks, and so starts a fiber.
	 */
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

/* A goroutine may end its call in another thread than that in which it began. */
static bool may_be_timed(const struct timed_call *timed, const struct event *stop)
{
	struct symbol symbol = { .name = stop->from.function->symbol };

	if (!timed->name)
		return false;
	return stop->tid == timed->tid || (symbol.name && symbol_match(&symbol, timed->name));
}

static void set_timed_frame(struct stack *stack, size_t depth)
{
	stack->timed_depth = depth;
	stack->frames[depth - 1].flags |= CALL_TIMED;
}

/*
 * After an interrupt or a fault the thread goes on where it stopped. After a probe it goes on past
 * the displaced instruction, and traps there once more if the kernel had to step over that.
 */
static void explain_interrupt(struct thread *thread, const struct event *event, enum resumption how)
{
	const struct scene *scene = scene_of(thread);
	const struct event *stop = &thread->stop;
	bool displaced = event->to.address != stop->from.address && how != RESUME_BY_CALL;

	if (stop->kind != EVENT_INTERRUPT)
		return;
	name_interrupt(thread, event->time, displaced || thread->probe_end == stop->from.address);
	thread->probe_end = displaced ? event->to.address : 0;
	if (event->pid == scene->timed.pid && thread->stop_depth &&
	    stop->time <= scene->timed.span.start + scene->resolution_ns &&
	    scene->timed.span.start <= event->time + scene->resolution_ns &&
	    may_be_timed(&scene->timed, stop))
		set_timed_frame(thread->flow.stack, thread->stop_depth);
}

static void resume_in_user_mode(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	enum resumption how = classify(thread, event);
	uint64_t stopped_at = thread->stop.from.address;
	struct event branch = *event;

	if (how == RESUME_ELSEWHERE) {
		end_at_stop(thread);
		begin_untraced(thread, thread->last_time);
		return;
	}
	explain_interrupt(thread, event, how);
	show_absences(thread, event->time);
	stack_unwind(stack, thread->stop_depth, event->time);
	thread->stopped = false;
	if (how == RESUME_BY_SIGRETURN) {
		/*
		 * Another handler may follow at once, and Go's handler makes
		 * the thread call a function.
		 */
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
		stack_unwind_to_older(stack, 0, &event->to, true, event->time);
	else if (how == RESUME_BY_JUMP)
		flow_jump(&thread->flow, &branch);
}

/*
 * A thread's trace stops and resumes inside perf's part of a context switch, so the calls that
 * __schedule() has open are never seen to return. End them here.
 */
static void stop_in_kernel(struct stack *stack, uint64_t time)
{
	for (size_t depth = stack->depth; depth && stack->frames[depth - 1].in_kernel; depth--) {
		if (stack->frames[depth - 1].function->role == ROLE_SCHEDULE) {
			stack_unwind(stack, depth, time);
			return;
		}
	}
}

/* The thread has been in the kernel since @start, and so has had the frame that it goes on in. */
static void begin_in_kernel(struct thread *thread, const struct event *event, struct function *label,
			    uint64_t start)
{
	struct absences *absences = &thread->absences;
	struct stack *stack = thread->flow.stack;
	size_t earlier = BISECT(i, absences->count, absences->items[i].span.start < start &&
				absences->items[i].span.end <= start);

	if (earlier < absences->count)
		start = MIN(start, absences->items[earlier].span.start);
	absences_show(absences, absences->count - earlier, stack, event->time);
	stack_begin_at(stack, &event->to, start);
	stack_push(stack, (struct frame){ .function = label, .older = true, .in_kernel = true }, start);
	show_absences(thread, event->time);
	stack_unwind(stack, 1, event->time);
}

/* The trace has nothing of how the thread came into the kernel, from which @event leads back. */
static void begin_anew(struct thread *thread, const struct event *event)
{
	const struct scene *scene = scene_of(thread);
	const struct absence *last = absences_last(&thread->absences);
	uint64_t whole_since = MAX(MAX(scene->since, scene->trace_start), thread->lost_until);

	if (event->after_syscall && last && !thread->ran_unseen) {
		begin_in_kernel(thread, event, functions_syscall(functions_of(thread),
								 last->wait ? last->wait->syscall : -1),
				last->span.start);
	} else if (scene->timed.name && event->tid == scene->timed.tid &&
		   whole_since <= scene->timed.span.start &&
		   thread->last_time < scene->timed.span.start && event->time >= scene->timed.span.start &&
		   is_in_prologue(event)) {
		begin_in_kernel(thread, event,
				functions_label(functions_of(thread), "[probe]", ROLE_KERNEL), whole_since);
		set_timed_frame(thread->flow.stack, 1);
	}
}

static void resume(struct thread *thread, const struct event *event)
{
	struct stack *stack = thread->flow.stack;
	bool in_kernel = is_kernel_address(event->to.address);

	if (thread->stopped && !in_kernel)
		resume_in_user_mode(thread, event);
	else if (!in_kernel && stack->depth)
		begin_untraced(thread, thread->last_time);
	stack = thread->flow.stack;
	end_gap(thread, event->time);
	if (!stack->depth)
		begin_anew(thread, event);
	show_absences(thread, event->time);
	if (!stack->depth || (in_kernel && stack_top(stack)->function != event->to.function))
		enter(thread, &event->to, event->time,
		      (struct frame){ .older = !is_in_prologue(event) || stack->lost_callers });
}

/* A crash follows, so the frames are kept as they were. */
static void note_wild_branch(struct thread *thread, const struct event *event)
{
	free(thread->wild.from.entries);
	thread->wild = (struct wild_branch){ event->kind, event->to.address,
					     stack_backtrace(thread->flow.stack) };
}

static void follow_in_one_mode(struct thread *thread, const struct event *event)
{
	if (event->wild && event->kind == EVENT_RETURN)
		enter(thread, &event->to, event->time, (struct frame){ .tail = true, .hidden = true });
	else if (event->kind == EVENT_RETURN)
		flow_return(&thread->flow, event);
	else if (event->kind == EVENT_JUMP)
		flow_jump(&thread->flow, event);
	else if (event->kind == EVENT_ABORT)
		flow_abort(&thread->flow, event);
	else
		flow_call(&thread->flow, event);
}

static void follow(struct thread *thread, const struct event *event)
{
	bool from_kernel = is_kernel_address(event->from.address);
	bool to_kernel = is_kernel_address(event->to.address);

	/*
	 * A branch from user mode while the trace is stopped: perf has
	 * resynchronised without a word.
	 */
	if (thread->stopped && !from_kernel)
		begin_untraced(thread, thread->last_time);
	end_gap(thread, event->time);
	/* The kernel runs on for a while after it has logged a switch. */
	if (!from_kernel || !absences_open(&thread->absences) ||
	    event->from.function->role == ROLE_SWITCH_TO)
		show_absences(thread, event->time);
	if (!thread->flow.stack->depth)
		enter(thread, &event->from, event->time, (struct frame){ .older = true });
	stack_move(thread->flow.stack, &event->from, event->time);
	if (event->kind != EVENT_INTERRUPT)
		thread->probe_end = 0;
	if (event->wild && !from_kernel) {
		note_wild_branch(thread, event);
	} else if (thread->wild.from.count && !from_kernel && event->from.function->object) {
		free(thread->wild.from.entries);
		thread->wild = (struct wild_branch){ 0 };
	}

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
	} else {
		follow_in_one_mode(thread, event);
	}
}

/* The time since the thread's last branch went to the spot that this branch led to. */
static void credit_spot(const struct thread *thread, const struct event *event)
{
	const struct scene *scene = scene_of(thread);
	const struct stack *stack = thread->flow.stack;

	if (thread->stopped || !stack->depth || !stack_top(stack)->spot)
		return;
	/* Where there are fibers, only the probe tells which stack has the timed call. */
	if (scene->timed.pid && !stack->timed_depth &&
	    (event->tid != scene->timed.tid || thread->flow.fibers->nr_fibers))
		return;
	spot_at(&stack->calls->spots, stack_top(stack)->spot)->self_ns += span_length(
		span_overlap(scene->credited, (struct time_span){ thread->last_time, event->time }));
}

static void on_branch(struct thread *thread, const struct event *event)
{
	credit_spot(thread, event);
	if (event->kind == EVENT_RESUME)
		resume(thread, event);
	else if (event->kind != EVENT_TICK)
		follow(thread, event);
	stack_move(thread->flow.stack, event->kind == EVENT_TICK ? &event->from : &event->to,
		   event->time);
	thread->last_time = event->time;
}

void thread_apply(struct thread *thread, const struct event *event)
{
	if (event_is_branch(event)) {
		on_branch(thread, event);
		return;
	}
	if (event->kind == EVENT_GAP) {
		on_gap(thread, event);
		return;
	}
	if (event->kind == EVENT_SLEEP || event->kind == EVENT_PREEMPT)
		leave_cpu(thread, event);
	else if (event->kind == EVENT_WAKE)
		return_to_cpu(thread, event);
	thread->switched = true;
}

void thread_finish(struct thread *thread, uint64_t time)
{
	const struct timed_call *timed = &scene_of(thread)->timed;
	bool fired = timed->ended && thread->stop.tid == timed->tid && time >= timed->span.end &&
		     thread->stop.time >= timed->span.start && thread->stop.time <= timed->span.end;

	/* A window closes at a return, and nothing tells what the thread did then. */
	if (thread->stopped && !fired && (thread->stop.at_return || thread->stop.kind == EVENT_RETURN))
		end_at_stop(thread);
	if (!thread->stopped && !thread->gap && !thread->absences.count)
		time = thread->last_time;
	if (thread->flow.stack) {
		name_interrupt(thread, time, false);
		end_gap(thread, time);
		if (thread->last_time)
			show_absences(thread, time);
		stack_close(thread->flow.stack, time);
	}
	free(thread->absences.items);
	free(thread->wild.from.entries);
	*thread = (struct thread){ .flow = { .fibers = thread->flow.fibers, .own = thread->flow.own,
					     .stack = thread->flow.own }, .switched = true };
}
