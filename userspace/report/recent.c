// SPDX-License-Identifier: GPL-2.0
#include "report/recent.h"

#include <stdlib.h>

#include "util/array.h"

/* Callers are met before their callees, which began later, so the list is kept in order. */
static void consider(struct visit *visit, void *context)
{
	struct recent_calls *recent = ((struct recent_calls **)context)[visit->call.track];
	struct recent_call *next;
	size_t at;

	/* The dynamic linker's search for a symbol is dozens of calls that the program never wrote. */
	visit->value = (visit->caller && visit->caller->value) ||
		       (visit->function->object && visit->function->object->is_loader &&
			!(visit->call.flags & CALL_NO_END));
	if (!recent || visit->value || visit->function->inlined ||
	    (visit->call.flags & CALL_NO_START) ||
	    (!function_is_code(visit->function) && visit->function->role != ROLE_GAP))
		return;
	at = BISECT(i, recent->count, recent->calls[i].start > visit->call.start);
	next = at ? &recent->calls[at - 1] : NULL;
	if (next && next->function == visit->function && next->depth == visit->depth &&
	    at < MAX_RECENT) {
		next->start = visit->call.start;
		next->count++;
		return;
	}
	if (at == MAX_RECENT)
		return;
	recent->count += recent->count < MAX_RECENT;
	memmove(recent->calls + at + 1, recent->calls + at,
		(recent->count - 1 - at) * sizeof(*recent->calls));
	recent->calls[at] = (struct recent_call){ visit->function, visit->call.start, visit->depth, 1 };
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
