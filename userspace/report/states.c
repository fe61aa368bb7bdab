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
		if (same_name(name, functions->all[i]->bare_name) && !functions->all[i]->inlined)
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

/* Add the stack that the snapshot noted: the @count names that follow the first of @strings. */
static void add_noted(struct taking *taking, struct thread_state *state, const char *strings,
		      size_t count)
{
	while (state->stack.count < count) {
		strings = strchr(strings, '\0') + 1;
		ARRAY_APPEND(state->stack.entries, state->stack.count)->function =
			function_for(&taking->calls->functions, strings);
	}
}

/*
 * How many of the noted frames the trace knows too; 0 if they have none in common. A noted stack
 * lacks the functions that made tail calls, and has other names for those without a symbol.
 */
static size_t count_shared(const struct backtrace *noted, const struct stack *stack)
{
	size_t shared = 0, unmatched = 0;

	for (size_t depth = stack->depth; depth; depth--) {
		const struct frame *frame = &stack->frames[depth - 1];
		size_t i = shared;

		while (i < noted->count &&
		       strcmp(noted->entries[i].function->bare_name, frame->function->bare_name) != 0)
			i++;
		if (i < noted->count) {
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
	const struct absence *absence = absences_open(&thread->absences);
	struct functions *functions = &taking->calls->functions;
	const struct backtrace *wild = &thread->wild.from;
	struct stack *stack = thread->flow.stack;
	struct thread_state *state = state_of(taking->states, own->tid);
	size_t shared;

	if (!state->comm[0])
		memcpy(state->comm, own->comm, COMM_LEN);
	state->traced = true;
	state->track = stack->track;
	state->absence = absence ? absence_label(absence, functions) : NULL;
	state->absent_since = absence ? absence->span.start : 0;
	if (wild->count) {
		size_t size = wild->count * sizeof(*wild->entries);

		free(state->stack.entries);
		state->stack = (struct backtrace){ xmemdup(wild->entries, size, size), wild->count };
		state->went_wild = true;
		state->wild_kind = thread->wild.kind;
		state->wild_target = thread->wild.target;
		return;
	}

	shared = count_shared(&state->stack, stack);
	if (!shared && state->stack.count > stack->depth)
		return;
	for (size_t i = shared; shared && stack->frames[0].older && i < state->stack.count; i++)
		stack_add_outermost(stack, functions->all[state->stack.entries[i].function->id]);
	free(state->stack.entries);
	state->stack = stack_backtrace(stack);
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
		if (!state->stack.count)
			add_noted(&taking, state, noted->strings, noted->nr_frames);
	}
	threads_visit(threads, describe, &taking);
}

void thread_states_free(struct thread_states *states)
{
	for (size_t i = 0; i < states->count; i++)
		free(states->threads[i].stack.entries);
	free(states->threads);
	*states = (struct thread_states){ 0 };
}
