// SPDX-License-Identifier: GPL-2.0
/* From the pieces of a stream to its trace, and to the gaps that no record tells of. */
#include "perfdata/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "perfdata/streams.h"
#include "trace/psb.h"
#include "trace/scan.h"
#include "util/array.h"
#include "util/error.h"

/* Write the pieces from @first up to @end, which no gap divides. */
static int write_stretch(const struct trace_piece *first, const struct trace_piece *end,
			 size_t skip, bool before_gap, struct pt_sink *sink)
{
	struct pt_scan scan = { 0 };
	uint64_t left = UINT64_MAX;
	int err = 0;

	if (before_gap) {
		for (const struct trace_piece *piece = first; piece < end; piece++)
			pt_scan_feed(&scan, piece->data.buf, piece->data.len);
		left = scan.position - skip - scan.stump_len;
	}
	for (const struct trace_piece *piece = first; !err && piece < end; piece++, skip = 0) {
		size_t len = MIN(piece->data.len - skip, left);

		left -= len;
		if (len)
			err = sink->write(sink, piece->data.buf + skip, len);
	}
	return err;
}

static int replay_streamed(const struct perf_contents *contents, const struct trace_stream *stream,
			   struct pt_sink *sink)
{
	const struct trace_piece *piece = stream->pieces, *end = piece + stream->nr_pieces, *next;
	int err = 0;

	for (; !err && piece < end; piece = next) {
		bool after_gap = piece != stream->pieces;
		size_t skip = 0;

		next = piece + 1;
		while (next < end && !next->after_gap)
			next++;
		/* ptcap resumes at a PSB by itself, and perf wherever the hardware did. */
		for (; after_gap && !contents->writer_version && piece < next; piece++) {
			skip = pt_first_psb(piece->data.buf, piece->data.len);
			if (skip < piece->data.len)
				break;
		}
		if (piece == next)
			continue;
		err = after_gap ? sink->gap(sink) : 0;
		err = err ?: write_stretch(piece, next, skip, next < end, sink);
	}
	return err;
}

/*
 * Until its ring wraps, perf stores only what is new since the last snapshot, and
 * the offsets show it. They are places in the ring, though, so a TSC overrules them.
 */
static bool continues(struct trace_piece *piece, const struct trace_piece *next)
{
	struct trace_piece unpadded = *piece;
	struct pt_overlap overlap;
	uint64_t tsc;

	if (!piece_abuts(&unpadded, next))
		return false;
	if (pt_first_tsc(next->data.buf, next->data.len, &tsc)) {
		overlap = pt_find_overlap(piece->data.buf, piece->data.len, next->data.buf,
					  next->data.len, true, false);
		if (overlap.relation == PT_CONTINUES || overlap.relation == PT_INSIDE)
			return false;
	}
	*piece = unpadded;
	return true;
}

/* The pieces that continue one another from *@index on, as one snapshot; in *@copy if several. */
static int next_snapshot(const struct trace_stream *stream, size_t *index, struct span *snapshot,
			 unsigned char **copy)
{
	struct trace_piece *first = &stream->pieces[*index], *last = first;
	size_t len = 0;

	*copy = NULL;
	while (++*index < stream->nr_pieces && continues(last, last + 1))
		len += last++->data.len;
	*snapshot = last->data;
	if (!len)
		return 0;

	*copy = malloc(len + last->data.len);
	if (!*copy)
		return fail(ENOMEM, "no memory for a snapshot of %zu bytes", len + last->data.len);
	*snapshot = (struct span){ *copy, 0 };
	for (; first <= last; first++) {
		memcpy(*copy + snapshot->len, first->data.buf, first->data.len);
		snapshot->len += first->data.len;
	}
	return 0;
}

static int replay_snapshots(const struct trace_stream *stream, struct pt_sink *sink)
{
	struct pt_joiner joiner = { .sink = sink, .have_tsc = true };
	bool by_cpu = stream->owner.cpu >= 0, warned[PT_NR_RELATIONS] = { false };
	unsigned char *held_copy = NULL, *copy;
	int err = 0;

	for (size_t index = 0; !err && index < stream->nr_pieces;) {
		struct pt_joint joint = { 0 };
		struct span snapshot;

		err = next_snapshot(stream, &index, &snapshot, &copy) ?:
		      pt_joiner_add(&joiner, snapshot.buf, snapshot.len, &joint);
		if (pt_joint_problem(&joint) && !warned[joint.relation])
			warning("a snapshot of %s %d is kept whole, after a gap: %s",
				by_cpu ? "CPU" : "thread",
				by_cpu ? stream->owner.cpu : stream->owner.tid,
				pt_joint_problem(&joint));
		warned[joint.relation] = true;
		if (joiner.held == snapshot.buf) {
			free(held_copy);
			held_copy = copy;
		} else {
			free(copy);
		}
	}
	err = err ?: pt_joiner_finish(&joiner);
	free(held_copy);
	return err;
}

int stream_replay(const struct perf_contents *contents, const struct trace_stream *stream,
		  struct pt_sink *sink)
{
	if (!stream->nr_pieces)
		return 0;
	if (contents->pt_info[PT_INFO_SNAPSHOT_MODE])
		return replay_snapshots(stream, sink);
	return replay_streamed(contents, stream, sink);
}

struct gap_finder {
	struct pt_sink sink;
	struct perf_contents *contents;
	const struct trace_stream *stream;
	struct pt_scan scan;
	uint64_t unlisted;
};

/* In perf's clock, as <linux/perf_event.h> describes for time_zero; 0 if it cannot be known. */
static uint64_t tsc_to_time(const struct gap_finder *finder, uint64_t tsc)
{
	const uint64_t *info = finder->contents->pt_info;
	uint64_t reference = finder->stream->pieces[0].reference;
	unsigned __int128 scaled;

	if (!tsc || !info[PT_INFO_CAP_USER_TIME_ZERO] || info[PT_INFO_TIME_SHIFT] >= 64)
		return 0;
	/* The packet lacks the counter's top byte. */
	scaled = reference + pt_tsc_distance(reference, tsc);
	scaled *= info[PT_INFO_TIME_MULT];
	return info[PT_INFO_TIME_ZERO] + (uint64_t)(scaled >> info[PT_INFO_TIME_SHIFT]);
}

static void add_gap(struct gap_finder *finder, uint32_t cause, uint64_t tsc)
{
	struct perf_contents *contents = finder->contents;
	struct trace_gap gap = { .owner = finder->stream->owner, .cause = cause,
				 .time = tsc_to_time(finder, tsc) };

	if (contents->nr_gaps < MAX_LISTED_GAPS)
		*ARRAY_APPEND(contents->gaps, contents->nr_gaps) = gap;
	else
		finder->unlisted++;
}

static void found_overflow(void *finder, uint64_t position, uint64_t tsc)
{
	(void)position;
	add_gap(finder, PTCAP_GAP_HARDWARE_OVERFLOW, tsc);
}

static int scan_trace(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	struct gap_finder *finder = (struct gap_finder *)sink;

	pt_scan_overflows(&finder->scan, buf, len, found_overflow, finder);
	return 0;
}

static int pass_gap(struct pt_sink *sink)
{
	struct gap_finder *finder = (struct gap_finder *)sink;

	if (finder->contents->pt_info[PT_INFO_SNAPSHOT_MODE])
		add_gap(finder, PTCAP_GAP_OVERWRITTEN, finder->scan.tsc);
	finder->scan = (struct pt_scan){ 0 };
	return 0;
}

static int compare_gaps(const void *left, const void *right)
{
	const struct trace_gap *a = left, *b = right;

	return ORDER(a->time, b->time) ?: ORDER(a->owner.cpu, b->owner.cpu) ?:
	       ORDER(a->cause, b->cause);
}

int perf_contents_find_gaps(struct perf_contents *contents, uint64_t *unlisted)
{
	struct gap_finder finder = { .sink = { scan_trace, pass_gap }, .contents = contents };
	int err = 0;

	for (size_t i = 0; !err && i < contents->nr_streams; i++) {
		finder.stream = &contents->streams[i];
		finder.scan = (struct pt_scan){ 0 };
		err = stream_replay(contents, finder.stream, &finder.sink);
	}
	if (contents->nr_gaps)
		qsort(contents->gaps, contents->nr_gaps, sizeof(*contents->gaps), compare_gaps);
	*unlisted = finder.unlisted;
	return err;
}
