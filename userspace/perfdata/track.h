/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the trace of one CPU so that a decoder can follow it, also across gaps. */
#ifndef PTCAP_PERFDATA_TRACK_H
#define PTCAP_PERFDATA_TRACK_H

#include <stdatomic.h>

#include "perfdata/writer.h"
#include "trace/scan.h"

/* What the tracks of a capture have written */
struct trace_totals {
	_Atomic uint64_t bytes;
	_Atomic uint64_t gaps[PTCAP_NR_GAP_CAUSES];
};

/* One thread at a time may use a track. */
struct track {
	struct perf_writer *writer;
	struct trace_totals *totals;
	uint32_t idx, cpu;
	int32_t tid;
	bool count_overflows;

	bool started;		/* it has trace */
	bool in_sync;		/* and no gap after that, so it needs no PSB to go on */

	/* private */
	struct pt_scan scan;
};

/* Bytes that begin with a packet, unless they follow a gap. A ring's may be in two parts. */
struct trace_bytes {
	uint64_t offset;
	struct iovec parts[2];
	bool cut;		/* they may end inside a packet */
};

int track_write(struct track *track, struct trace_bytes bytes);

/* Note a gap at @offset. Unless it is in the sideband, the trace goes on at its next PSB. */
int track_gap(struct track *track, enum ptcap_gap_cause cause, const struct perf_sample_id *id,
	      uint64_t offset);

#endif
