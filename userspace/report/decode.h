/* SPDX-License-Identifier: GPL-2.0 */
/* The decoder: runs perf on a perf.data file, and turns the branches that it gives into calls. */
#ifndef PTCAP_REPORT_DECODE_H
#define PTCAP_REPORT_DECODE_H

#include "report/states.h"

/* Starts zeroed, but for @progress. */
struct decoder {
	/* Called now and then, with the share of the span that is done. May be NULL. */
	void (*progress)(struct decoder *decoder, double share);

	struct perf_contents contents;
	struct cuts cuts;
	struct schedule *schedule;
	uint64_t resolution_ns;		/* the period of MTC packets; 0 if the trace has none */
	struct call_log calls;

	/*
	 * If the caller sets @snapshot, decoder_run() fills @states when it passes that snapshot.
	 */
	const struct trace_snapshot *snapshot;
	struct thread_states states;
	/* The caller may set these too, as in struct scene. */
	struct timed_call timed;
	struct time_span credited;

	/* private */
	struct cache *cache;
	char *cache_directory;	/* to tell perf of, or NULL */
	struct origins *origins;
};

/* Close it also on failure. */
int decoder_open(struct decoder *decoder, const char *path);

/* Add the calls in @span to decoder->calls, on tracks of their own. */
int decoder_run(struct decoder *decoder, struct time_span span);

/* Warn of code that could not be decoded, and of losses that show on no track. */
void decoder_warn(const struct decoder *decoder);

void decoder_close(struct decoder *decoder);

#endif
