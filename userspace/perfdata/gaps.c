// SPDX-License-Identifier: GPL-2.0
#include "perfdata/gaps.h"

#include <stdlib.h>

#include "libptcap/psb.h"
#include "perfdata/overflows.h"
#include "perfdata/replay.h"
#include "util/array.h"

struct resumption {
	int64_t owner;
	uint64_t time;
};

struct gap_finder {
	struct pt_sink sink;
	struct perf_contents *contents;
	struct overflow_finder overflows;
	uint64_t unlisted;
	/*
	 * The times at which each stream begins, or goes on after a gap, sorted by owner and time.
	 */
	struct resumption *resumptions;
	size_t nr_resumptions;
	bool in_stretch;
};

static void add_gap(void *context, const struct trace_gap *gap)
{
	struct gap_finder *finder = context;
	struct perf_contents *contents = finder->contents;

	if (contents->nr_gaps < MAX_LISTED_GAPS)
		*ARRAY_APPEND(contents->gaps, contents->nr_gaps) = *gap;
	else
		finder->unlisted++;
}

static int scan_trace(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	struct gap_finder *finder = (struct gap_finder *)sink;
	struct overflow_finder *overflows = &finder->overflows;
	uint64_t tsc;

	if (!finder->in_stretch && pt_first_tsc(buf, len, &tsc))
		*ARRAY_APPEND(finder->resumptions, finder->nr_resumptions) = (struct resumption){
			trace_owner_key(overflows->owner), timing_time_of(&overflows->timing, tsc) };
	finder->in_stretch = true;
	overflows_feed(overflows, buf, len);
	return 0;
}

static int pass_gap(struct pt_sink *sink)
{
	struct gap_finder *finder = (struct gap_finder *)sink;
	const struct trace_gap gap = { .owner = finder->overflows.owner,
				       .time = overflows_break(&finder->overflows),
				       .cause = PTCAP_GAP_OVERWRITTEN };

	if (finder->contents->pt_info[PT_INFO_SNAPSHOT_MODE])
		add_gap(finder, &gap);
	finder->in_stretch = false;
	return 0;
}

/* A gap's note is written before its end is known. It ends where its stream next goes on. */
static void measure_cut(const struct gap_finder *finder, struct trace_gap *gap)
{
	const struct resumption *list = finder->resumptions;
	int64_t owner = trace_owner_key(gap->owner);
	size_t at = BISECT(i, finder->nr_resumptions,
			   (ORDER(list[i].owner, owner) ?: ORDER(list[i].time, gap->time)) <= 0);

	if (!gap_cuts_trace(gap->cause) || !gap->time || gap->duration_ns)
		return;
	if (at < finder->nr_resumptions && list[at].owner == owner)
		gap->duration_ns = list[at].time - gap->time;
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
		const struct trace_stream *stream = &contents->streams[i];

		finder.overflows = (struct overflow_finder){
			.timing = { .config = contents->pt_config,
				    .reference = stream->nr_pieces ? stream->pieces->reference : 0 },
			.owner = stream->owner, .measures = true, .file = &contents->mapping,
			.found = add_gap, .context = &finder,
		};
		memcpy(finder.overflows.timing.pt_info, contents->pt_info, sizeof(contents->pt_info));
		finder.in_stretch = false;
		err = stream_replay(contents, stream, &finder.sink);
	}
	for (size_t i = 0; i < contents->nr_gaps; i++)
		measure_cut(&finder, &contents->gaps[i]);
	free(finder.resumptions);
	if (contents->nr_gaps)
		qsort(contents->gaps, contents->nr_gaps, sizeof(*contents->gaps), compare_gaps);
	*unlisted = finder.unlisted;
	return err;
}
