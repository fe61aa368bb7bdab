/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the trace of one CPU so that a decoder can follow it, also across gaps. */
#ifndef PTCAP_PERFDATA_STREAM_WRITER_H
#define PTCAP_PERFDATA_STREAM_WRITER_H

#include "libptcap/ring.h"
#include "perfdata/ledger.h"
#include "perfdata/timing.h"
#include "perfdata/writer.h"

struct stream_settings {
	struct perf_writer *writer;
	struct ledger *ledger;
	/* These go into each PERF_RECORD_AUXTRACE. */
	uint32_t idx, cpu;
	int32_t tid;
	struct trace_timing timing;
	/* Find when each overflow ended, which means reading on to the next TSC packet. */
	bool measures_overflows;
};

/* One thread at a time may use it. */
struct stream_writer;

struct stream_writer *stream_writer_new(const struct stream_settings *settings);
void stream_writer_free(struct stream_writer *stream);

/*
 * Write @bytes, and enter the overflows in them in the ledger. @end, which may be NULL, tells
 * why the trace breaks off after @bytes: a gap is entered for each of its causes, and the stream
 * then goes on at its next PSB.
 */
int stream_write(struct stream_writer *stream, struct trace_bytes bytes,
		 const struct trace_break *end);

/* Returns how much trace it has written. Any thread may ask. */
uint64_t stream_writer_bytes(const struct stream_writer *stream);

#endif
