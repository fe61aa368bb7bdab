// SPDX-License-Identifier: GPL-2.0
/* From the pieces of a stream to its trace. */
#include "perfdata/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/psb.h"
#include "libptcap/scan.h"
#include "perfdata/streams.h"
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
 * Tells whether @next goes on where @piece ends, and if so unpads @piece. Until its ring wraps,
 * perf stores only what is new since the last snapshot, so the offsets of the two abut. But
 * offsets are places in the ring and can abut by chance, so they are not believed if the TSCs
 * show that the pieces overlap.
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
