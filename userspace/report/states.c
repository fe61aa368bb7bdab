// SPDX-License-Identifier: GPL-2.0
#include "report/states.h"

#include <stdlib.h>

#include "util/array.h"

struct taking {
	struct thread_states *states;
	struct call_log *calls;
};

/* A snapshot's names have their parameters, and the trace's do not. */
static bool same_name(const char *in_snapshot, const char *in_trace)
{
	size_t len = strlen(in_trace);

	return !strncmp(in_snapshot, in_trace, len) && (!in_snapshot[len] || in_snapshot[len] == '(');
}

static struct function *function_for(struct functions *functions, const char *name)
{
	for (size_t i = 0; i < functions->count; i++)
		if (same_name(name, functions->all[i]->name))
			return functions->all[i];
	return functions_label(functions, name, ROLE_PLAIN);
}

static struct thread_state *state_of(struct thread_states *states, int32_t tid)
{
	for (size_t i = 0; i < states->count; i++)
		if (states->threads[i].tid == tid)
			return &states->threads[i];
	ARRAY_APPEND(states->threads, states->count)->tid = tid;
	return &states->threads[states->count - 1];
}

/* The @count names follow the first of @strings. */
static void add_noted(struct taking *taking, struct thread_state *state, const char *strings,
		      size_t count)
{
	while (state->nr_frames < count) {
		strings = strchr(strings, '\0') + 1;
		*ARRAY_APPEND(state->frames, state->nr_frames) =
			function_for(&taking->calls->functions, strings);
	}
}

/*
 * How many of the noted frames the trace knows too; 0 if they have none in common. A noted stack
 * lacks the functions that made tail calls, and has other names for those without a symbol.
 */
static size_t count_shared(const struct thread_state *noted, const struct stack *stack)
{
	size_t shared = 0, unmatched = 0;

	for (size_t depth = stack->depth; depth; depth--) {
		const struct frame *frame = &stack->frames[depth - 1];
		size_t i = shared;

		while (i < noted->nr_frames && noted->frames[i] != frame->function)
			i++;
		if (i < noted->nr_frames) {
			shared = i + 1;
			unmatched = 0;
		} else if (depth < stack->depth && !frame[1].tail && !frame->hidden) {
			unmatched++;
		}
	}
	return shared ? shared + unmatched : 0;
}

static void describe(struct thread *thread, void *context)
{
	struct taking *taking = context;
	const struct call_track *own = &taking->calls->tracks[thread->flow.own->track];
	struct thread_state *state = state_of(taking->states, own->tid);
	struct stack *stack = thread->flow.stack;
	size_t shared;

	if (!state->comm[0])
		memcpy(state->comm, own->comm, COMM_LEN);
	state->traced = true;
	state->track = stack->track;
	state->absence = thread_absence(thread, &state->absent_since);

	shared = count_shared(state, stack);
	if (!shared && state->nr_frames > stack->depth)
		return;
	for (size_t i = shared; shared && stack->frames[0].older && i < state->nr_frames; i++)
		stack_add_outermost(stack, taking->calls->functions.all[state->frames[i]->id]);
	free(state->frames);
	state->frames = NULL;
	state->nr_frames = 0;
	for (size_t i = stack->depth; i--;)
		if (!stack->frames[i].hidden && function_is_code(stack->frames[i].function))
			*ARRAY_APPEND(state->frames, state->nr_frames) = stack->frames[i].function;
}

void thread_states_take(struct thread_states *states, struct threads *threads,
			struct call_log *calls, const struct trace_snapshot *snapshot)
{
	struct taking taking = { states, calls };

	if (snapshot_has_thread(&snapshot->note))
		add_noted(&taking, state_of(states, snapshot->note.tid), snapshot->strings,
			  snapshot->note.note.nr_strings - 1);
	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct thread_stack *noted = &snapshot->threads[i];
		struct thread_state *state = state_of(states, noted->tid);

		snprintf(state->comm, sizeof(state->comm), "%s", noted->strings);
		if (!state->nr_frames)
			add_noted(&taking, state, noted->strings, noted->nr_frames);
	}
	threads_visit(threads, describe, &taking);
}

void thread_states_free(struct thread_states *states)
{
	for (size_t i = 0; i < states->count; i++)
		free(states->threads[i].frames);
	free(states->threads);
	*states = (struct thread_states){ 0 };
}
