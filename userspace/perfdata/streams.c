// SPDX-License-Identifier: GPL-2.0
/*
 * ptcap's files say how much of each piece is padding, and have gap markers between pieces. In
 * perf's, the padding shows in the offset of the next piece, and a gap is wherever a
 * PERF_RECORD_AUX says that the trace was truncated.
 */
#include "perfdata/streams.h"

#include <errno.h>
#include <stdlib.h>

#include "libptcap/packet.h"
#include "util/array.h"
#include "util/error.h"

#define MAX_PADDING 7

/* A stream breaks at a cut. */
struct cut {
	int64_t owner;
	uint64_t offset;
};

struct cuts {
	struct cut *items;
	size_t count;
};

static int compare_streams(const struct trace_piece *a, const struct trace_piece *b)
{
	return ORDER(trace_owner_key(a->owner), trace_owner_key(b->owner)) ?: ORDER(a->idx, b->idx);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct trace_piece *a = left, *b = right;

	return compare_streams(a, b) ?: ORDER(a->data.buf, b->data.buf);
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;

	return ORDER(a->owner, b->owner) ?: ORDER(a->offset, b->offset);
}

static struct cuts list_cuts(const struct perf_contents *contents)
{
	struct cuts cuts = { 0 };

	for (size_t i = 0; i < contents->nr_gaps; i++) {
		struct trace_gap gap = contents->gaps[i];

		if (!gap.cuts)
			continue;
		if (!contents->pt_info[PT_INFO_PER_CPU_MMAPS])
			gap.owner.cpu = -1;
		*ARRAY_APPEND(cuts.items, cuts.count) =
			(struct cut){ trace_owner_key(gap.owner), gap.offset };
	}
	if (cuts.count)
		qsort(cuts.items, cuts.count, sizeof(*cuts.items), compare_cuts);
	return cuts;
}

/* How far past @offset the next cut in @owner's stream is; UINT64_MAX if there is none. */
static uint64_t distance_to_cut(const struct cuts *cuts, struct trace_owner owner, uint64_t offset)
{
	const struct cut key = { trace_owner_key(owner), offset };
	size_t at = BISECT(i, cuts->count, compare_cuts(&cuts->items[i], &key) < 0);

	if (at == cuts->count || cuts->items[at].owner != key.owner)
		return UINT64_MAX;
	return cuts->items[at].offset - offset;
}

bool piece_abuts(struct trace_piece *piece, const struct trace_piece *next)
{
	uint64_t len = next->offset - piece->offset;

	if (len > piece->data.len || piece->data.len - len > MAX_PADDING ||
	    pt_without_zeros(piece->data.buf + len, piece->data.len - len))
		return false;
	piece->data.len = len;
	return true;
}

static void add_piece(struct trace_stream *stream, struct trace_piece piece)
{
	*ARRAY_APPEND(stream->pieces, stream->nr_pieces) = piece;
	stream->bytes += piece.data.len;
}

/* Add a piece that perf streamed, as one piece for each stretch between cuts. */
static void add_streamed_piece(struct trace_stream *stream, struct trace_piece piece,
			       const struct cuts *cuts)
{
	piece.after_gap = stream->nr_pieces && !distance_to_cut(cuts, piece.owner, piece.offset);
	while (piece.data.len) {
		uint64_t distance = distance_to_cut(cuts, piece.owner, piece.offset + 1);
		struct trace_piece part = piece;

		if (distance < piece.data.len)
			part.data.len = distance + 1;
		add_piece(stream, part);
		piece.data = span_from(piece.data, part.data.len);
		piece.offset += part.data.len;
		piece.after_gap = true;
		/* An empty piece tells of a cut at the very end. */
		if (!piece.data.len && distance == part.data.len - 1)
			add_piece(stream, piece);
	}
}

int streams_gather(struct perf_contents *contents, struct trace_piece *pieces, size_t count)
{
	bool streamed = !contents->writer_version && !contents->pt_info[PT_INFO_SNAPSHOT_MODE];
	struct cuts cuts = list_cuts(contents);
	struct trace_stream *stream = NULL;
	size_t i;

	if (count)
		qsort(pieces, count, sizeof(*pieces), compare_pieces);
	for (i = 0; i < count; i++) {
		struct trace_piece *piece = &pieces[i];

		if (!stream || compare_streams(piece - 1, piece)) {
			if (contents->nr_streams == MAX_STREAMS)
				break;
			stream = ARRAY_APPEND(contents->streams, contents->nr_streams);
			stream->owner = piece->owner;
			stream->idx = piece->idx;
		}
		if (!streamed) {
			add_piece(stream, *piece);
			continue;
		}
		if (i + 1 < count && !compare_streams(piece, piece + 1))
			piece_abuts(piece, piece + 1);
		add_streamed_piece(stream, *piece, &cuts);
	}
	free(cuts.items);
	if (i == count)
		return 0;
	streams_free(contents);
	return fail(E2BIG, "%s has more than %d streams", contents->name, MAX_STREAMS);
}

void streams_free(struct perf_contents *contents)
{
	while (contents->nr_streams)
		free(contents->streams[--contents->nr_streams].pieces);
	free(contents->streams);
	contents->streams = NULL;
}
