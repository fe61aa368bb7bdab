// SPDX-License-Identifier: GPL-2.0
#include "report/losses.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

#define MAX_CPUS 65536

struct cpu_state {
	struct event last;	/* its last branch */
	bool broken;		/* since that */
	bool lapped;		/* or since before its first */
	size_t next_gap;	/* the first of the file's that it may yet meet */
	uint64_t ends_at;	/* the time of a gap that no trace follows, or 0 */
};

/* A per-thread trace has the CPU -1. */
static struct cpu_state *cpu_of(struct losses *losses, int32_t cpu)
{
	size_t index = ((size_t)cpu + 1) % MAX_CPUS;

	while (losses->nr_cpus <= index)
		ARRAY_APPEND(losses->cpus, losses->nr_cpus)->broken = false;
	return &losses->cpus[index];
}

void losses_note_lapped(struct losses *losses, int32_t cpu)
{
	cpu_of(losses, cpu)->lapped = cpu_of(losses, cpu)->broken = true;
}

void losses_note_last_psb(struct losses *losses, int32_t cpu, uint64_t time)
{
	const struct trace_gap *gaps = losses->contents->gaps;

	for (size_t i = losses->contents->nr_gaps; i && gaps[i - 1].time > time; i--)
		if (gaps[i - 1].owner.cpu == cpu && gap_cuts_trace(gaps[i - 1].cause))
			cpu_of(losses, cpu)->ends_at = gaps[i - 1].time;
}

static struct function *gap_label(const struct losses *losses, const char *cause)
{
	char *name = xasprintf("[gap: %s]", cause);
	struct function *label = functions_label(losses->functions, name, ROLE_GAP);

	free(name);
	return label;
}

/* With a @time of 0, it concerns only a thread that has had trace before. */
static void add_gap(struct losses *losses, const struct event *victim, uint64_t time,
		    const char *cause)
{
	threads_add(losses->threads, &(struct event){
		.kind = EVENT_GAP, .time = time, .pid = victim->pid, .tid = victim->tid,
		.to.function = gap_label(losses, cause) });
}

/*
 * The context switches of overwritten trace are gone too, so any thread that seems to have slept
 * may have run there. Only the recorder knew better, and it said so of the call that it timed.
 */
static void doubt_sleepers(struct losses *losses, uint64_t time)
{
	const struct perf_contents *contents = losses->contents;
	size_t next = BISECT(i, contents->nr_snapshots, contents->snapshots[i].note.time < time);
	const struct ptcap_note_snapshot *note =
		next < contents->nr_snapshots ? &contents->snapshots[next].note : NULL;
	bool vouched = note && (note->flags & PTCAP_SNAPSHOT_COMPLETE) &&
		       note->time - time <= note->duration_ns;

	threads_add_to_others(losses->threads, &(struct event){
		.kind = EVENT_DOUBT, .time = time, .tid = vouched ? note->tid : -1,
		.to.function = gap_label(losses, ptcap_gap_name(PTCAP_GAP_OVERWRITTEN)) });
}

/* Returns the last gap that the file notes for this CPU up to @event, and that it has not met yet. */
static const struct trace_gap *noted_gap(const struct losses *losses, struct cpu_state *cpu,
					 const struct event *event)
{
	const struct perf_contents *contents = losses->contents;
	const struct trace_gap *found = NULL;

	for (size_t i = cpu->next_gap; i < contents->nr_gaps && contents->gaps[i].time <= event->time;
	     i++) {
		const struct trace_gap *gap = &contents->gaps[i];

		if (gap->owner.cpu == event->cpu && gap_cuts_trace(gap->cause))
			found = gap;
		else if (!found)
			cpu->next_gap = i + 1;
	}
	return found;
}

/* perf tells only of the first few times that it cannot read a file. */
static bool entered_unreadable(const struct cpu_state *cpu, const struct event *event)
{
	const struct function *function = cpu->last.to.function;

	return cpu->last.tid == event->tid && !cpu->last.stops && function && function->object &&
	       function->object->state != OBJECT_FOUND;
}

static void on_error(struct losses *losses, const struct cpu_state *cpu, const struct event *event)
{
	const struct function *function = cpu->last.tid == event->tid ? cpu->last.to.function : NULL;
	struct object *object = function ? function->object : NULL;
	const char *cause = "decoder error";

	if (object) {
		object->nr_errors++;
		cause = object->state == OBJECT_ANONYMOUS ? "generated code" :
			object->state == OBJECT_MISSING ? "missing binary" : cause;
	}
	add_gap(losses, event, event->time, cause);
}

/* Returns false if @event is to be dropped. */
static bool on_broken_cpu(struct losses *losses, struct cpu_state *cpu, const struct event *event)
{
	static const struct trace_gap lap = { .cause = PTCAP_GAP_OVERWRITTEN };
	const struct trace_gap *noted = noted_gap(losses, cpu, event);
	const struct trace_gap *gap = cpu->lapped ? &lap : noted;

	if (!event_is_branch(event)) {
		if (event->kind == EVENT_WAKE)
			threads_add(losses->threads, event);
		if (gap)
			add_gap(losses, event,
				event->kind == EVENT_WAKE && gap->time ? event->time : gap->time,
				ptcap_gap_name(gap->cause));
		return event->kind != EVENT_WAKE;
	}
	/* perf has the address at which the trace goes on before it has the time and the thread. */
	if (event->kind >= EVENT_RESUME)
		return false;
	add_gap(losses, event, gap ? gap->time : cpu->last.time,
		ptcap_gap_name(gap ? gap->cause : PTCAP_GAP_HARDWARE_OVERFLOW));
	if (gap && gap->cause == PTCAP_GAP_OVERWRITTEN)
		doubt_sleepers(losses, event->time);
	if (noted)
		cpu->next_gap = noted + 1 - losses->contents->gaps;
	cpu->broken = cpu->lapped = false;
	return true;
}

/* The kernel takes our events from a thread at a setuid exec, and logs that as its exit. */
static void on_exec(struct losses *losses, const struct event *event)
{
	const struct perf_contents *contents = losses->contents;
	const struct trace_gap *gaps = contents->gaps;

	threads_add(losses->threads, event);
	for (size_t i = BISECT(at, contents->nr_gaps, gaps[at].time < event->time);
	     i < contents->nr_gaps && gaps[i].time == event->time; i++)
		if (gaps[i].cause == PTCAP_GAP_DETACHED && gaps[i].owner.tid == event->tid)
			add_gap(losses, event, event->time, ptcap_gap_name(PTCAP_GAP_DETACHED));
}

void losses_add(struct losses *losses, const struct event *event)
{
	struct cpu_state *cpu = cpu_of(losses, event->cpu);

	/* perf learns of a gap from the trace that follows it. */
	if (cpu->ends_at && event->time >= cpu->ends_at && !event_is_branch(event))
		cpu->broken = true;
	if (event->kind == EVENT_RESUME && entered_unreadable(cpu, event))
		on_error(losses, cpu, event);
	if (event->kind == EVENT_ERROR) {
		on_error(losses, cpu, event);
	} else if (event->kind == EVENT_EXEC) {
		on_exec(losses, event);
	} else if (event->kind == EVENT_OVERFLOW) {
		const struct trace_gap *gap = noted_gap(losses, cpu, event);

		/* If the file notes a gap only later, that will give this one its cause. */
		if (!cpu->broken && cpu->last.time && !cpu->last.stops)
			add_gap(losses, &cpu->last, cpu->last.time,
				ptcap_gap_name(gap ? gap->cause : PTCAP_GAP_HARDWARE_OVERFLOW));
		cpu->broken = true;
	} else if (event->kind > EVENT_WAKE || !cpu->broken || on_broken_cpu(losses, cpu, event)) {
		if (event->kind < EVENT_TICK)
			cpu->last = *event;
		/* It is still in the gap. */
		if (event->kind == EVENT_RESUME && entered_unreadable(cpu, event)) {
			on_error(losses, cpu, event);
			return;
		}
		threads_add(losses->threads, event);
	}
}

void losses_free(struct losses *losses)
{
	free(losses->cpus);
}
