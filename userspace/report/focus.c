// SPDX-License-Identifier: GPL-2.0
#include "report/focus.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/spec.h"
#include "symbols/match.h"
#include "util/array.h"
#include "util/error.h"

/* A probe reads the clock a little after the call begins, and a little before it ends. */
#define PROBE_MARGIN_NS		1000000
#define ENOUGH_ORDINARY		10
#define MAX_CALLS_SEARCHED	1000000
/* Ordinary calls are usually far shorter than the limit that a trigger sets. */
#define FIRST_STEP_SHARE	8
#define SEARCH_GROWTH		4

struct search {
	struct focus *focus;
	const struct call_log *calls;
	const char *name;
	/* It tells whether each function has that name: 0 until it is known, then 1 or -1. */
	signed char *matches;
	uint64_t distance;
	struct call best;
	size_t count;
};

static uint64_t before(uint64_t time, uint64_t duration)
{
	return time - MIN(time, duration);
}

static uint64_t apart(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static bool has_name(struct search *search, const struct function *function)
{
	signed char *known = &search->matches[function->id];

	if (!*known)
		*known = symbol_match(&(struct symbol){ .name = function->symbol ?: function->name },
				      search->name) ? 1 : -1;
	return *known > 0;
}

/* Under an alias or an address the function is not found by its name, but a whole call fits. */
static void consider(struct visit *visit, void *context)
{
	struct search *search = context;
	const struct ptcap_note_snapshot *note = &search->focus->snapshot->note;
	const struct call_track *track = &search->calls->tracks[visit->call.track];
	uint64_t distance = apart(visit->call.start, search->focus->span.start) +
			    apart(visit->call.end, note->time);

	if (!function_is_code(visit->function) || visit->call.start >= note->time ||
	    visit->call.end <= search->focus->span.start ||
	    (track->fiber ? track->pid != note->pid : track->tid != note->tid))
		return;
	if (!has_name(search, visit->function)) {
		if ((visit->call.flags & CALL_NO_START) || distance > note->duration_ns / 16)
			return;
		distance += UINT64_MAX / 2;
	}
	if (distance < search->distance) {
		search->distance = distance;
		search->best = visit->call;
		search->focus->depth = visit->depth;
	}
}

static int find_call(struct focus *focus, struct decoder *decoder, const char *name)
{
	struct search search = { .focus = focus, .calls = &decoder->calls, .name = name,
				 .matches = xcalloc(decoder->calls.functions.count, 1),
				 .distance = UINT64_MAX };
	int err = call_log_walk(&decoder->calls, ALL_TIME, consider, &search);

	free(search.matches);
	if (err || search.distance == UINT64_MAX)
		return err;
	focus->function = decoder->calls.functions.all[search.best.function];
	focus->track = search.best.track;
	/* Where a gap has cut the call, the trigger's times are all that is known of that end. */
	if (!(search.best.flags & CALL_NO_END) && !focus->stuck)
		focus->span.end = search.best.end;
	if (!(search.best.flags & CALL_NO_START))
		focus->span.start = search.best.start;
	return 0;
}

/* With --after, a snapshot's trace goes on past its time. */
static uint64_t end_of(const struct trace_snapshot *snapshot)
{
	return snapshot->note.time + snapshot->note.after_ns;
}

/* Returns the time that the snapshot with that @number added to the file, or with 0 all of it. */
static struct time_span span_of_snapshot(const struct perf_contents *contents, size_t number)
{
	return (struct time_span){
		number > 1 ? end_of(&contents->snapshots[number - 2]) + 1 : 0,
		number && number < contents->nr_snapshots ? end_of(&contents->snapshots[number - 1]) :
							    UINT64_MAX };
}

static int decode_timed(struct focus *focus, struct decoder *decoder, struct time_span snapshot)
{
	const struct ptcap_note_snapshot *note = &focus->snapshot->note;
	struct spec spec = { 0 };
	int err;

	focus->span = (struct time_span){ before(note->time, note->duration_ns), note->time };
	focus->decoded_from = before(focus->span.start, PROBE_MARGIN_NS);
	focus->stuck = note->flags & PTCAP_SNAPSHOT_RUNNING;
	/* The thread that holds a lock may have run for the last time long before. */
	if (focus->stuck)
		focus->decoded_from = MIN(focus->decoded_from, snapshot.start);
	err = decoder_run(decoder, (struct time_span){ focus->decoded_from,
						       end_of(focus->snapshot) + PROBE_MARGIN_NS });
	if (err)
		return err;
	focus->track = decoder->states.threads[0].traced ? decoder->states.threads[0].track :
							   UINT32_MAX;
	/* A trigger that only a later ptcap knows is shown without a function. */
	if (spec_parse_trigger(focus->snapshot->strings, &spec))
		return 0;
	focus->threshold_ns = spec.duration_ns;
	if (spec.kind == SPEC_SLOW || spec.kind == SPEC_STUCK)
		err = find_call(focus, decoder, spec.name);
	spec_free(&spec);
	return err;
}

int focus_decode(struct focus *focus, struct decoder *decoder, size_t number, bool all)
{
	const struct perf_contents *contents = &decoder->contents;
	int err;

	if (number > contents->nr_snapshots)
		return fail(ERANGE, "there is no snapshot %zu: %s has %zu", number, contents->name,
			    contents->nr_snapshots);
	*focus = (struct focus){ .number = number ?: contents->nr_snapshots,
				 .span = span_of_snapshot(contents, number) };
	if (focus->number) {
		focus->snapshot = decoder->snapshot = &contents->snapshots[focus->number - 1];
		focus->timed = !all && snapshot_has_thread(&focus->snapshot->note) &&
			       (focus->snapshot->note.flags & PTCAP_SNAPSHOT_DURATION);
	}
	if (focus->timed)
		return decode_timed(focus, decoder, focus->span);

	err = decoder_run(decoder, focus->span);
	/* A thread may end long after the last snapshot, and its trace does not reach so far. */
	if (focus->snapshot)
		focus->span.end = MIN(focus->span.end, decoder->known_until);
	focus->span.start = MAX(focus->span.start, decoder->calls.span.start);
	focus->span.end = MAX(MIN(focus->span.end, decoder->calls.span.end), focus->span.start);
	return err;
}

struct time_span focus_with_aftermath(const struct focus *focus)
{
	struct time_span span = focus->span;

	if (focus->timed && focus->snapshot->note.after_ns)
		span.end = MAX(span.end, end_of(focus->snapshot));
	return span;
}

bool focus_is_ordinary(const struct focus *focus, const struct visit *visit)
{
	return visit->function == focus->function && !visit->call.flags &&
	       call_duration(&visit->call) < focus->threshold_ns &&
	       (visit->call.track != focus->track || visit->call.end <= focus->span.start);
}

static void count_ordinary(struct visit *visit, void *context)
{
	struct search *search = context;

	search->count += focus_is_ordinary(search->focus, visit);
}

int focus_find_ordinary(struct focus *focus, struct decoder *decoder)
{
	uint64_t step = focus->threshold_ns / FIRST_STEP_SHARE + PROBE_MARGIN_NS;
	uint64_t own_calls = decoder->calls.count;
	int err = 0;

	while (!err && focus->function && focus->decoded_from > decoder->extent.start &&
	       decoder->calls.count - own_calls < MAX_CALLS_SEARCHED) {
		struct time_span earlier = { before(focus->decoded_from, step),
					     focus->decoded_from - 1 };
		struct search search = { .focus = focus };

		err = call_log_walk(&decoder->calls, ALL_TIME, count_ordinary, &search);
		if (err || search.count >= ENOUGH_ORDINARY)
			break;
		err = decoder_run(decoder, earlier);
		focus->decoded_from = earlier.start;
		step *= SEARCH_GROWTH;
	}
	return err;
}
