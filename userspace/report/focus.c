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
#define ENOUGH_ORDINARY		20
#define MAX_CALLS_SEARCHED	1000000
/*
 * The search for ordinary calls first goes back by an eighth of the trigger's threshold, since they
 * are usually far shorter than that.
 */
#define FIRST_STEP_SHARE	8
#define SEARCH_GROWTH		4
/* Fibers can be told apart only from their process's start, so a trace this small is read at once. */
#define SMALL_TRACE		(4 << 20)

struct search {
	const struct focus *focus;
	const struct call_log *calls;
	const char *name;
	/* By function ID, whether the function has @name: 0 until that is known, then 1 or -1. */
	signed char *matches;
	uint64_t clock_start;		/* by now the call has surely begun */
	uint32_t last_track;		/* the track that the thread was on at the snapshot */

	/* This is the best candidate for the call in which the clock started. */
	struct call first;
	size_t first_depth;
	int rank;
	const struct function *last;	/* of the last call with that name on @last_track */
	/*
	 * The call is known up to @known_until on first.track, and from @known_from on @last_track.
	 */
	uint64_t known_until, known_from;
};

static uint64_t before(uint64_t time, uint64_t duration)
{
	return time - MIN(time, duration);
}

static bool has_name(struct search *search, const struct function *function)
{
	signed char *known = &search->matches[function->id];
	struct symbol symbol = { .name = function->symbol ? function->symbol : function->name };

	if (!*known)
		*known = symbol_match(&symbol, search->name) ? 1 : -1;
	return *known > 0;
}

/*
 * Rank @visit as a candidate for the timed call. A function that the trigger names by an alias or
 * an address does not match by name, but is known by having been in a probe when the clock started.
 */
static void consider(struct visit *visit, void *context)
{
	struct search *search = context;
	const struct call *call = &visit->call;
	const struct call_track *track = &search->calls->tracks[call->track];
	const struct ptcap_note_snapshot *note = &search->focus->snapshot->note;
	bool on_last = call->track == search->last_track, probed = call->flags & CALL_TIMED, named;
	int rank;

	if (!function_is_code(visit->function) || visit->function->inlined ||
	    call->start >= note->time || call->end <= search->focus->span.start ||
	    (track->fiber ? track->pid != note->pid : track->tid != note->tid))
		return;
	named = has_name(search, visit->function);
	if (named && on_last && !search->last)
		search->last = visit->function;
	rank = 4 * named + 2 * probed + on_last;
	if (call->start > search->clock_start || !(probed || (named && on_last)) || rank < search->rank)
		return;
	search->rank = rank;
	search->first = *call;
	search->first_depth = visit->depth;
}

static void bound_by_suspension(struct visit *visit, void *context)
{
	struct search *search = context;
	const struct call *call = &visit->call;
	bool twins = call->flags & CALL_TWINS;

	if (visit->function->role != ROLE_SUSPENDED)
		return;
	if (call->track == search->first.track && (twins || call->track != search->last_track))
		search->known_until = MIN(search->known_until, call->start);
	if (call->track == search->last_track && twins)
		search->known_from = MAX(search->known_from, call->end);
}

static int find_stretches(struct focus *focus, struct call_log *calls, struct search *search)
{
	struct time_span span = focus->span;
	int err;

	search->known_until = search->rank ? span.end : span.start;
	if (search->rank && search->first.track != search->last_track)
		search->known_until = MIN(span.end, search->first.end);
	search->known_from = span.start;
	err = call_log_walk(calls, span, bound_by_suspension, search);
	focus->nr_stretches = 0;
	if (search->rank)
		focus->stretches[focus->nr_stretches++] = (struct stretch){
			search->first.track, { span.start, search->known_until }, search->first_depth };
	span.start = MAX(search->known_from, search->known_until);
	if (span_length(span) && search->last_track != UINT32_MAX)
		focus->stretches[focus->nr_stretches++] = (struct stretch){ search->last_track, span, 0 };
	return err;
}

static int find_call(struct focus *focus, struct decoder *decoder, const char *name)
{
	struct call_log *calls = &decoder->calls;
	struct search search = {
		.focus = focus, .calls = calls, .name = name,
		.matches = xcalloc(calls->functions.count, 1),
		.clock_start = focus->span.start + decoder->resolution_ns,
		.last_track = focus->nr_stretches ? focus->stretches[0].track : UINT32_MAX };
	int err = call_log_walk(calls, ALL_TIME, consider, &search);

	free(search.matches);
	if (err)
		return err;
	focus->function = search.rank ? calls->functions.all[search.first.function] : search.last;
	/* A call that has not ended need not be on the stack that its thread is running. */
	if (search.rank && !decoder->timed.ended)
		search.last_track = search.first.track;
	return find_stretches(focus, calls, &search);
}

/* With --after, a snapshot's trace goes on past its time. */
static uint64_t end_of(const struct trace_snapshot *snapshot)
{
	return snapshot->note.time + snapshot->note.after_ns;
}

/*
 * Returns the time that the snapshot with that @number added to the file, or with 0 all of it.
 * Rings are copied one after the other, so past a snapshot's end only some CPUs have trace.
 */
static struct time_span span_of_snapshot(const struct perf_contents *contents, size_t number)
{
	struct time_span span = { number > 1 ? end_of(&contents->snapshots[number - 2]) + 1 : 0, 0 };

	if (!contents->nr_snapshots)
		return ALL_TIME;
	for (size_t i = 0; i < (number ?: contents->nr_snapshots); i++)
		span.end = MAX(span.end, end_of(&contents->snapshots[i]));
	return span;
}

/*
 * The thread that a call waits for may have gone to sleep before the call began, with a lock held.
 * Returns when the earliest of such a chain of sleeps began, or else the start of @span.
 */
static uint64_t start_of_waits(const struct schedule *schedule, int32_t tid, struct time_span span)
{
	uint64_t middle = span.start + span_length(span) / 2, start = span.start;

	for (int links = 0; links <= MAX_CHAIN; links++) {
		const struct wait *wait = schedule_wait_at(schedule, tid, middle);

		if (!wait || !wait->span.start)
			break;
		start = MIN(start, wait->span.start);
		if (wait->preempted)
			break;
		tid = wait->by_tid;
	}
	return start;
}

static int decode_timed(struct focus *focus, struct decoder *decoder, struct time_span snapshot)
{
	const struct ptcap_note_snapshot *note = &focus->snapshot->note;
	struct spec spec = { 0 };
	/* A trigger that only a later ptcap knows is shown without a function. */
	bool parsed = !spec_parse_trigger(focus->snapshot->strings, &spec);
	bool is_call = parsed && (spec.kind == SPEC_SLOW || spec.kind == SPEC_STUCK);
	int err;

	focus->span = (struct time_span){ before(note->time, note->duration_ns), note->time };
	focus->decoded_from = before(start_of_waits(decoder->schedule, note->tid, focus->span),
				     PROBE_MARGIN_NS);
	focus->threshold_ns = parsed && spec.duration_ns ? spec.duration_ns : note->duration_ns;
	if (parsed && spec.percentile && focus->snapshot->details.timed.threshold_ns)
		focus->threshold_ns = focus->snapshot->details.timed.threshold_ns;
	decoder->credited = focus->span;
	decoder->timed = (struct timed_call){
		.pid = note->pid, .tid = note->tid, .span = focus->span,
		.ended = !(note->flags & PTCAP_SNAPSHOT_RUNNING), .name = is_call ? spec.name : NULL };
	/* The thread that holds a lock may have run for the last time long before. */
	if (!decoder->timed.ended)
		focus->decoded_from = MIN(focus->decoded_from, snapshot.start);
	err = decoder_run(decoder, (struct time_span){ focus->decoded_from,
						       end_of(focus->snapshot) + PROBE_MARGIN_NS });
	if (!err && decoder->states.threads[0].traced)
		focus->stretches[focus->nr_stretches++] =
			(struct stretch){ decoder->states.threads[0].track, focus->span, 0 };
	if (!err && is_call)
		err = find_call(focus, decoder, spec.name);
	decoder->timed = (struct timed_call){ 0 };
	if (parsed)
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

	decoder->credited = focus->span;
	err = decoder_run(decoder, focus->span);
	/* The records of switches may reach much further back than the trace. */
	focus->span.start = MAX(focus->span.start,
				MAX(decoder->calls.span.start, decoder->cuts.extent.start));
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

static bool was_let_pass(const struct focus *focus, const struct visit *visit)
{
	if (visit->function != focus->function || call_duration(&visit->call) >= focus->threshold_ns)
		return false;
	for (size_t i = 0; i < focus->nr_stretches; i++)
		if (visit->call.track == focus->stretches[i].track &&
		    visit->call.end > focus->stretches[i].span.start)
			return false;
	return true;
}

bool focus_is_ordinary(const struct focus *focus, const struct visit *visit)
{
	return !(visit->call.flags & CALL_INEXACT) && was_let_pass(focus, visit);
}

bool focus_is_twin(const struct focus *focus, const struct visit *visit)
{
	return (visit->call.flags & (CALL_TWINS | CALL_NO_START)) == CALL_TWINS &&
	       was_let_pass(focus, visit);
}

struct census {
	const struct focus *focus;
	size_t count;
};

static void count_ordinary(struct visit *visit, void *context)
{
	struct census *census = context;

	census->count += focus_is_ordinary(census->focus, visit) || focus_is_twin(census->focus, visit);
}

static uint64_t first_step(const struct focus *focus, const struct decoder *decoder)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < decoder->contents.nr_streams; i++)
		bytes += decoder->contents.streams[i].bytes;
	if (focus->nr_stretches && decoder->calls.tracks[focus->stretches[0].track].fiber &&
	    bytes <= SMALL_TRACE)
		return focus->decoded_from;
	return focus->threshold_ns / FIRST_STEP_SHARE + PROBE_MARGIN_NS;
}

/*
 * Going back by @step has found @found ordinary calls, and @missing more are needed. Returns a step
 * that would find twice @missing at the same rate, but at most about SEARCH_GROWTH times @step.
 * Decoding is most of a report's time, so a longer step would slow it for nothing.
 */
static uint64_t next_step(uint64_t step, size_t found, size_t missing)
{
	if (2 * missing >= SEARCH_GROWTH * found)
		return step * SEARCH_GROWTH;
	return step / found * 2 * missing + PROBE_MARGIN_NS;
}

int focus_find_ordinary(struct focus *focus, struct decoder *decoder)
{
	uint64_t step = 0, own_calls = decoder->calls.count;
	size_t known = 0;
	int err = 0;

	while (!err && focus->function && focus->decoded_from > decoder->cuts.extent.start &&
	       decoder->calls.count - own_calls < MAX_CALLS_SEARCHED) {
		struct census census = { .focus = focus };
		struct time_span earlier;

		err = call_log_walk(&decoder->calls, ALL_TIME, count_ordinary, &census);
		if (err || census.count >= ENOUGH_ORDINARY)
			break;
		step = step ? next_step(step, census.count - known, ENOUGH_ORDINARY - census.count) :
			      first_step(focus, decoder);
		known = census.count;
		earlier = (struct time_span){ before(focus->decoded_from, step),
					      focus->decoded_from - 1 };
		err = decoder_run(decoder, earlier);
		focus->decoded_from = earlier.start;
	}
	return err;
}
