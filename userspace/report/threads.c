// SPDX-License-Identifier: GPL-2.0
#include "report/threads.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

#define QUEUE_SIZE 65536

/* The branches of a batch have one time, because no timing packet lies between them. */
struct batch {
	size_t left;
	uint64_t weight, total_weight;
	uint64_t duration;
};

struct member {
	int32_t tid;
	struct thread thread;
	struct event *newest;	/* its last in the queue, if any */
	struct batch batch;
};

struct threads {
	struct fibers fibers;
	struct member **members;	/* by TID */
	size_t count;
	struct member *recent;
	uint64_t head, tail;
	struct {
		struct event event;
		struct member *member;
	} queue[QUEUE_SIZE];
};

struct threads *threads_new(struct call_log *calls, const struct scene *scene)
{
	struct threads *threads = xcalloc(1, sizeof(*threads));

	threads->fibers.calls = calls;
	threads->fibers.scene = scene;
	return threads;
}

static size_t index_of(const struct threads *threads, int32_t tid)
{
	return BISECT(i, threads->count, threads->members[i]->tid < tid);
}

static struct member *get_member(struct threads *threads, int32_t tid)
{
	size_t at = index_of(threads, tid);

	if (at < threads->count && threads->members[at]->tid == tid)
		return threads->members[at];
	*ARRAY_APPEND(threads->members, threads->count) = NULL;
	memmove(threads->members + at + 1, threads->members + at,
		(threads->count - 1 - at) * sizeof(struct member *));
	threads->members[at] = xcalloc(1, sizeof(struct member));
	threads->members[at]->tid = tid;
	threads->members[at]->thread.flow.fibers = &threads->fibers;
	return threads->members[at];
}

static void remove_member(struct threads *threads, struct member *member)
{
	size_t at = index_of(threads, member->tid);

	threads->count--;
	memmove(threads->members + at, threads->members + at + 1,
		(threads->count - at) * sizeof(struct member *));
	threads->recent = NULL;
	free(member);
}

static struct batch measure_batch(const struct threads *threads, const struct event *first)
{
	/*
	 * The weight of @first counts branches that precede it, and so
	 * belongs to the previous batch.
	 */
	struct batch batch = { .left = 1, .duration = threads->fibers.scene->resolution_ns };
	const struct event *event = first->next;

	for (; event && event_is_branch(event) && event->time == first->time; event = event->next) {
		batch.left++;
		batch.total_weight += event->weight;
	}
	/* The next branch has the weight of those that were dropped at the end of this batch. */
	batch.total_weight += event ? MAX(event->weight, 1) : 1;
	if (event && event->time >= first->time)
		batch.duration = MIN(event->time - first->time, batch.duration ?: UINT64_MAX);
	return batch;
}

/* Spread a batch's branches over its duration, as if each, dropped or not, took the same time. */
static uint64_t spread_time(const struct threads *threads, struct batch *batch,
			    const struct event *event)
{
	if (batch->left)
		batch->weight += event->weight;
	else
		*batch = measure_batch(threads, event);
	batch->left--;
	if (!batch->weight)
		return event->time;
	return event->time + (uint64_t)((double)batch->duration * batch->weight / batch->total_weight);
}

/* A thread that has no trace needs no track, unless it is the one that was timed. */
static bool needs_track(const struct scene *scene, const struct event *event)
{
	if (event->kind == EVENT_GAP)
		return !event->gap.before_trace || event->tid == scene->timed.tid;
	return event->kind == EVENT_NAME || event_is_branch(event) ||
	       (scene->timed.pid && event->tid == scene->timed.tid);
}

static void apply(struct threads *threads, struct member *member, struct event *event)
{
	struct flow *flow = &member->thread.flow;

	if (event_is_branch(event))
		event->time = spread_time(threads, &member->batch, event);
	if (!flow->own && needs_track(flow->fibers->scene, event))
		flow->own = flow->stack = fibers_new_stack(flow->fibers, (struct call_track){
			.pid = event->pid, .tid = event->tid });
	if (event->kind == EVENT_NAME && flow->own) {
		memcpy(threads->fibers.calls->tracks[flow->own->track].comm, event->comm, COMM_LEN);
	} else if (event->kind == EVENT_EXEC || event->kind == EVENT_EXIT) {
		thread_finish(&member->thread, event->time);
		if (event->pid == event->tid)
			fibers_end_process(flow->fibers, event->pid);
		if (event->kind == EVENT_EXEC && event->time > flow->fibers->scene->since)
			fibers_note_exec(flow->fibers, event->pid);
	} else {
		thread_apply(&member->thread, event);
	}
}

static void apply_oldest(struct threads *threads)
{
	size_t index = threads->tail++ % QUEUE_SIZE;
	struct event *event = &threads->queue[index].event;
	struct member *member = threads->queue[index].member;

	apply(threads, member, event);
	if (member->newest != event)
		return;
	member->newest = NULL;
	if (event->kind == EVENT_EXIT)
		remove_member(threads, member);
}

void threads_add(struct threads *threads, const struct event *event)
{
	size_t index = threads->head % QUEUE_SIZE;
	struct event *queued = &threads->queue[index].event;
	struct member *member;

	if (threads->head++ - threads->tail == QUEUE_SIZE)
		apply_oldest(threads);
	if (!threads->recent || threads->recent->tid != event->tid)
		threads->recent = get_member(threads, event->tid);
	member = threads->queue[index].member = threads->recent;
	*queued = *event;
	queued->next = NULL;
	if (member->newest)
		member->newest->next = queued;
	member->newest = queued;
}

void threads_visit(struct threads *threads, void (*visitor)(struct thread *thread, void *context),
		   void *context)
{
	while (threads->tail < threads->head)
		apply_oldest(threads);
	for (size_t i = 0; i < threads->count; i++)
		if (threads->members[i]->thread.flow.own)
			visitor(&threads->members[i]->thread, context);
}

void threads_finish(struct threads *threads, uint64_t time)
{
	while (threads->tail < threads->head)
		apply_oldest(threads);
	for (size_t i = 0; i < threads->count; i++) {
		thread_finish(&threads->members[i]->thread, time);
		free(threads->members[i]);
	}
	fibers_finish(&threads->fibers, time);
	free(threads->members);
	free(threads);
}
