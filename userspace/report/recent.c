// SPDX-License-Identifier: GPL-2.0
#include "report/recent.h"

#include <stdlib.h>

#include "util/array.h"

/* The value of a visit is the depth of its callees, without inlined frames, and this flag. */
#define IS_HIDDEN (1U << 31)

/*
 * The walk meets a caller before its callees, which began later, so each call is inserted by
 * its start and not appended.
 */
static void consider(struct visit *visit, void *context)
{
	struct recent_calls *recent = ((struct recent_calls **)context)[visit->call.track];
	const struct object *object = visit->function->object;
	uint32_t caller = visit->caller ? visit->caller->value : 0;
	struct recent_call *next;
	size_t at;

	/* The dynamic linker's search for a symbol is dozens of calls that the program never wrote. */
	visit->value = caller + !visit->function->inlined;
	if (object && object->is_loader && !(visit->call.flags & CALL_NO_END))
		visit->value |= IS_HIDDEN;
	if (!recent || (visit->value & IS_HIDDEN) || visit->function->inlined ||
	    (visit->call.flags & CALL_NO_START) ||
	    (!function_is_code(visit->function) && visit->function->role != ROLE_GAP))
		return;
	at = BISECT(i, recent->count, recent->calls[i].start > visit->call.start);
	next = at ? &recent->calls[at - 1] : NULL;
	if (next && next->function == visit->function && next->depth == caller && at < MAX_RECENT) {
		next->start = visit->call.start;
		next->count++;
		return;
	}
	if (at == MAX_RECENT)
		return;
	recent->count += recent->count < MAX_RECENT;
	memmove(recent->calls + at + 1, recent->calls + at,
		(recent->count - 1 - at) * sizeof(*recent->calls));
	recent->calls[at] = (struct recent_call){ visit->function, visit->call.start, caller, 1 };
}

int recent_calls_find(struct decoder *decoder, struct recent_calls **recent)
{
	struct recent_calls **by_track = xcalloc(decoder->calls.nr_tracks,
						 sizeof(struct recent_calls *));
	const struct thread_states *states = &decoder->states;
	int err;

	*recent = xcalloc(states->count, sizeof(**recent));
	for (size_t i = 0; i < states->count; i++)
		if (states->threads[i].traced)
			by_track[states->threads[i].track] = &(*recent)[i];
	err = call_log_walk(&decoder->calls, (struct time_span){ 0, decoder->snapshot->note.time },
			 consider, by_track);
	free(by_track);
	return err;
}
