/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the trace of one CPU so that a decoder can follow it, also across gaps. */
#ifndef PTCAP_PERFDATA_TRACK_H
#define PTCAP_PERFDATA_TRACK_H

#include "perfdata/overflows.h"
#include "perfdata/writer.h"

/* One thread at a time may use a track. Starts zeroed, but for the first six. */
struct track {
	struct perf_writer *writer;
	struct trace_totals *totals;
	uint32_t idx, cpu;
	int32_t tid;
	struct overflow_finder overflows;	/* only its timing */

	bool started;		/* it has trace */
	bool in_sync;		/* and no gap after that, so it needs no PSB to go on */
};

/* Bytes that begin with a packet, unless they follow a gap. A ring's may be in two parts. */
struct trace_bytes {
	uint64_t offset;
	struct iovec parts[2];
	bool cut;		/* they may end inside a packet */
};

int track_write(struct track *track, struct trace_bytes bytes);

/* Note a gap at @offset, which was noticed as @id says. The trace goes on at its next PSB. */
int track_gap(struct track *track, enum ptcap_gap_cause cause, const struct perf_sample_id *id,
	      uint64_t offset);

#endif
