// SPDX-License-Identifier: GPL-2.0
#include "report/cuts.h"

#include <stdlib.h>

#include "libptcap/psb.h"
#include "perfdata/gaps.h"
#include "perfdata/timing.h"
#include "util/array.h"

/* The recorder and this file each turn a TSC into a time, and may round it differently. */
#define ROUNDING_NS 1000

static uint64_t time_in(const struct perf_contents *contents, const struct trace_piece *piece,
			uint64_t tsc)
{
	struct trace_timing timing = { .config = contents->pt_config, .reference = piece->reference };

	memcpy(timing.pt_info, contents->pt_info, sizeof(timing.pt_info));
	return timing_time_of(&timing, tsc);
}

/* Returns the time of the first or last PSB of @stream, or 0. */
static uint64_t time_of_psb(const struct perf_contents *contents, const struct trace_stream *stream,
			    bool last)
{
	for (size_t i = 0; i < stream->nr_pieces; i++) {
		const struct trace_piece *piece = &stream->pieces[last ? stream->nr_pieces - 1 - i : i];
		uint64_t tsc;

		if ((last ? pt_last_tsc : pt_first_tsc)(piece->data.buf, piece->data.len, &tsc))
			return time_in(contents, piece, tsc);
	}
	return 0;
}

static void list_psbs(const struct perf_contents *contents, const struct trace_piece *piece,
		      uint64_t **times, size_t *count)
{
	struct span data = piece->data;

	for (size_t at = pt_first_psb(data.buf, data.len); at < data.len;
	     at = pt_next_psb(data.buf, data.len, at)) {
		uint64_t time = time_in(contents, piece,
					pt_read_psb_plus(data.buf + at, data.len - at).tsc);

		/* perf's snapshots overlap. */
		if (time && (!*count || time > (*times)[*count - 1]))
			*ARRAY_APPEND(*times, *count) = time;
	}
}

size_t cuts_list_psbs(const struct perf_contents *contents, struct trace_owner owner,
		      uint64_t **times)
{
	size_t count = 0;

	*times = NULL;
	for (size_t i = 0; i < contents->nr_streams; i++) {
		const struct trace_stream *stream = &contents->streams[i];

		if (trace_owner_key(stream->owner) != trace_owner_key(owner))
			continue;
		for (size_t piece = 0; piece < stream->nr_pieces; piece++)
			list_psbs(contents, &stream->pieces[piece], times, &count);
	}
	return count;
}

/*
 * Tells whether the ring had overwritten the start of @stream. A stream that does not begin at
 * offset 0 either was overwritten, or goes on from an earlier file of --switch-output. The
 * snapshot's reach_ns tells which, since nothing within that reach was overwritten.
 */
static bool starts_lapped(const struct perf_contents *contents, const struct trace_stream *stream,
			  uint64_t first_psb)
{
	const struct ptcap_note_snapshot *note;

	if (!contents->nr_snapshots || !stream->pieces[0].offset)
		return false;
	note = &contents->snapshots[0].note;
	return !(note->flags & PTCAP_SNAPSHOT_REACH) ||
	       first_psb <= note->time - note->reach_ns + ROUNDING_NS;
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	int by_owner = ORDER(trace_owner_key(a->owner), trace_owner_key(b->owner));

	return by_owner ? by_owner : ORDER(a->span.start, b->span.start);
}

int cuts_find(struct cuts *cuts, struct perf_contents *contents)
{
	uint64_t unlisted;
	int err = perf_contents_find_gaps(contents, &unlisted);

	*cuts = (struct cuts){ 0 };
	for (size_t i = 0; i < contents->nr_streams; i++) {
		const struct trace_stream *stream = &contents->streams[i];
		uint64_t first = time_of_psb(contents, stream, false);

		if (!first)
			continue;
		if (!cuts->extent.start || first < cuts->extent.start)
			cuts->extent.start = first;
		cuts->extent.end = MAX(cuts->extent.end, time_of_psb(contents, stream, true));
		if (starts_lapped(contents, stream, first))
			*ARRAY_APPEND(cuts->all, cuts->count) =
				(struct cut){ stream->owner, { 0, first }, PTCAP_GAP_OVERWRITTEN };
	}
	for (size_t i = 0; i < contents->nr_gaps; i++) {
		const struct trace_gap *gap = &contents->gaps[i];
		uint64_t end = gap->duration_ns ? gap->time + gap->duration_ns : UINT64_MAX;

		if (gap->time &&
		    (gap_cuts_trace(gap->cause) || gap->cause == PTCAP_GAP_HARDWARE_OVERFLOW))
			*ARRAY_APPEND(cuts->all, cuts->count) =
				(struct cut){ gap->owner, { gap->time, end }, gap->cause };
	}
	if (cuts->count)
		qsort(cuts->all, cuts->count, sizeof(*cuts->all), compare_cuts);
	return err;
}

void cuts_free(struct cuts *cuts)
{
	free(cuts->all);
}

size_t cuts_first_of(const struct cuts *cuts, struct trace_owner owner)
{
	return BISECT(i, cuts->count, trace_owner_key(cuts->all[i].owner) < trace_owner_key(owner));
}
