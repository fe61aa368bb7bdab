// SPDX-License-Identifier: GPL-2.0
#include "perfdata/gaps.h"

#include <stdlib.h>

#include "perfdata/replay.h"
#include "trace/psb.h"
#include "trace/scan.h"
#include "util/array.h"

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
