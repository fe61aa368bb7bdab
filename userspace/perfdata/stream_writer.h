/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the trace of one CPU so that a decoder can follow it, also across gaps. */
#ifndef PTCAP_PERFDATA_STREAM_WRITER_H
#define PTCAP_PERFDATA_STREAM_WRITER_H

#include "libptcap/ring.h"
#include "perfdata/overflows.h"
#include "perfdata/writer.h"

/* One thread at a time may use a stream. Starts zeroed, but for the first six. */
struct stream_writer {
	struct perf_writer *writer;
	struct trace_totals *totals;
	uint32_t idx, cpu;
	int32_t tid;
	struct overflow_finder overflows;	/* only its timing */

	bool started;		/* it has trace */
	bool unbroken;		/* and no gap after that, so it needs no PSB to go on */
};

int stream_write(struct stream_writer *stream, struct trace_bytes bytes);

/* Note a gap at @offset, which was noticed as @id says. The trace goes on at its next PSB. */
int stream_gap(struct stream_writer *stream, enum ptcap_gap_cause cause, const struct perf_sample_id *id,
	      uint64_t offset);

#endif
