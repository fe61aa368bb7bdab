// SPDX-License-Identifier: GPL-2.0
#include "perfdata/stream_writer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <x86intrin.h>

#include "libptcap/join.h"
#include "libptcap/psb.h"
#include "perfdata/overflows.h"
#include "util/array.h"

#define FUP_OPCODE_MASK	0x1f
#define FUP_OPCODE	0x1d
#define MAX_FUP_SIZE	9

struct stream_writer {
	struct perf_writer *writer;
	struct ledger *ledger;
	uint32_t idx, cpu;
	int32_t tid;
	struct overflow_finder overflows;
	_Atomic uint64_t bytes;
	bool started;		/* some trace has been written */
	bool unbroken;		/* no gap has followed it, so more trace needs no PSB */
};

static uint64_t time_now(const struct stream_writer *stream)
{
	return timing_time_of(&stream->overflows.timing, __rdtsc());
}

static void enter_overflow(void *context, const struct trace_gap *found)
{
	const struct stream_writer *stream = context;
	struct trace_gap gap = *found;

	/*
	 * If no TSC packet follows the OVF yet, all that is known is that
	 * the overflow is over by now.
	 */
	if (!gap.duration_ns)
		gap.duration_ns = MAX(time_now(stream), gap.time) - gap.time;
	ledger_add(stream->ledger, &gap);
}

struct stream_writer *stream_writer_new(const struct stream_settings *settings)
{
	struct stream_writer *stream = xmalloc(sizeof(*stream));

	*stream = (struct stream_writer){
		.writer = settings->writer, .ledger = settings->ledger,
		.idx = settings->idx, .cpu = settings->cpu, .tid = settings->tid,
		.overflows = { .timing = settings->timing, .owner = { (int32_t)settings->cpu, -1 },
			       .measures = settings->measures_overflows,
			       .found = enter_overflow, .context = stream },
	};
	return stream;
}

void stream_writer_free(struct stream_writer *stream)
{
	free(stream);
}

uint64_t stream_writer_bytes(const struct stream_writer *stream)
{
	return stream->bytes;
}

static size_t length(const struct trace_bytes *bytes)
{
	return bytes->parts[0].iov_len + bytes->parts[1].iov_len;
}

static void shorten(struct trace_bytes *bytes, size_t len)
{
	bytes->parts[0].iov_len = MIN(bytes->parts[0].iov_len, len);
	bytes->parts[1].iov_len = len - bytes->parts[0].iov_len;
}

static int write_piece(const struct stream_writer *stream, const struct trace_bytes *bytes, uint32_t flags)
{
	static const char zeros[sizeof(uint64_t)];
	size_t padding = -length(bytes) % sizeof(zeros);
	struct perf_record_auxtrace record = {
		.header = { PERF_RECORD_AUXTRACE, 0, sizeof(record) },
		.size = length(bytes) + padding,
		.offset = bytes->offset,
		.reference = __rdtsc(),
		.idx = stream->idx,
		.tid = stream->tid,
		.cpu = stream->cpu,
		.reserved = PTCAP_AUXTRACE_TAG | flags | padding,
	};
	const struct iovec parts[] = { { &record, sizeof(record) }, bytes->parts[0],
				       bytes->parts[1], { (void *)zeros, padding } };

	return perf_writer_append(stream->writer, parts, ARRAY_SIZE(parts));
}

/*
 * Write a gap marker (see format.h). After its OVF, decoders expect a FUP with the address at which
 * execution goes on, and do not take that from a PSB+. So the gap marker repeats the FUP of the
 * PSB+ at @psb, if that has one.
 */
static int write_gap_marker(const struct stream_writer *stream, const unsigned char *psb, size_t len,
			uint64_t offset)
{
	unsigned char marker[PT_GAP_MARKER_SIZE + MAX_FUP_SIZE];
	struct trace_bytes bytes = { .offset = offset, .parts[0] = { marker, PT_GAP_MARKER_SIZE } };
	size_t end = pt_read_psb_plus(psb, len).size;

	memcpy(marker, PT_GAP_MARKER, PT_GAP_MARKER_SIZE);
	for (size_t at = 0, size; at < end; at += size) {
		size = pt_packet_size(psb + at, end - at);
		if ((psb[at] & FUP_OPCODE_MASK) == FUP_OPCODE) {
			memcpy(marker + PT_GAP_MARKER_SIZE, psb + at, size);
			bytes.parts[0].iov_len = PT_GAP_MARKER_SIZE + size;
		}
	}
	return write_piece(stream, &bytes, PTCAP_AUXTRACE_MARKER);
}

static void drop_stump(struct trace_bytes *bytes)
{
	struct pt_scan scan = PT_SCAN_AT_PACKET;

	for (size_t i = 0; i < ARRAY_SIZE(bytes->parts) && bytes->parts[i].iov_len; i++)
		pt_scan_feed(&scan, bytes->parts[i].iov_base, bytes->parts[i].iov_len);
	shorten(bytes, length(bytes) - scan.stump_len);
}

static void find_overflows(struct stream_writer *stream, const struct trace_bytes *bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(bytes->parts) && bytes->parts[i].iov_len; i++)
		overflows_feed(&stream->overflows, bytes->parts[i].iov_base, bytes->parts[i].iov_len);
}

/* Unless the stream is unbroken, @bytes begin with a PSB+ that is all in their first part. */
static int write_packets(struct stream_writer *stream, struct trace_bytes bytes)
{
	const struct iovec first = bytes.parts[0];
	int err = 0;

	if (bytes.cut)
		drop_stump(&bytes);
	if (!length(&bytes))
		return 0;
	if (stream->started && !stream->unbroken)
		err = write_gap_marker(stream, first.iov_base, first.iov_len, bytes.offset);
	err = err ?: write_piece(stream, &bytes, 0);
	if (err)
		return err;

	stream->started = stream->unbroken = true;
	stream->bytes += length(&bytes);
	find_overflows(stream, &bytes);
	return 0;
}

static int write_bytes(struct stream_writer *stream, struct trace_bytes bytes)
{
	unsigned char *buf = bytes.parts[0].iov_base, *joined = NULL;
	size_t len = length(&bytes), psb;
	int err = 0;

	if (!len)
		return 0;
	if (stream->unbroken)
		return write_packets(stream, bytes);

	if (bytes.parts[1].iov_len) {
		joined = xmalloc(len);
		memcpy(mempcpy(joined, buf, bytes.parts[0].iov_len), bytes.parts[1].iov_base,
		       bytes.parts[1].iov_len);
		buf = joined;
	}
	psb = pt_first_psb(buf, len);
	if (psb < len)
		err = write_packets(stream,
				    (struct trace_bytes){ .offset = bytes.offset + psb,
							  .parts[0] = { buf + psb, len - psb },
							  .cut = bytes.cut });
	free(joined);
	return err;
}

/* @last_time is the time of the last timing packet before the break, or 0. */
static void enter_gap(const struct stream_writer *stream, const struct trace_break *end,
		      enum ptcap_gap_cause cause, uint64_t last_time)
{
	struct trace_gap gap = { .owner = stream->overflows.owner, .time = end->time, .cause = cause };

	/*
	 * The driver notices only at its next interrupt or switch that the CPU has stopped tracing,
	 * so the gap may have begun as early as @last_time.
	 */
	if (last_time && !gap_is_expected(cause))
		gap.time = MIN(gap.time, last_time);
	/*
	 * A copy of a ring may have trace from well after end->time, when the copy began, so
	 * the gap begins only at @last_time. A @last_time in the future is a virtual
	 * machine's TSC, and is ignored.
	 */
	if (cause == PTCAP_GAP_OVERWRITTEN && last_time < (end->until ?: time_now(stream)))
		gap.time = MAX(gap.time, last_time);
	if (end->until > gap.time)
		gap.duration_ns = end->until - gap.time;
	ledger_add(stream->ledger, &gap);
}

static int write_break(struct stream_writer *stream, const struct trace_break *end)
{
	const struct perf_record_aux aux = { .header.type = PERF_RECORD_AUX, .aux_offset = end->offset,
					     .flags = PERF_AUX_FLAG_TRUNCATED };
	const struct perf_sample_id id = { .pid = end->pid, .tid = end->tid, .time = end->time,
					   .cpu = stream->cpu, .id = ID_TRACE };
	uint64_t last_time = overflows_break(&stream->overflows);
	struct records records = { 0 };
	int err;

	stream->unbroken = false;
	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++) {
		if (!(end->causes & PTCAP_GAP_BIT(cause)))
			continue;
		enter_gap(stream, end, cause, last_time);
		/* From this, perf reports that trace was lost. */
		if (!gap_is_expected(cause))
			records_add(&records, &aux, sizeof(aux), NULL, &id);
	}
	err = perf_writer_put(stream->writer, &records);
	records_free(&records);
	return err;
}

int stream_write(struct stream_writer *stream, struct trace_bytes bytes,
		 const struct trace_break *end)
{
	int err;

	bytes.cut = end && end->causes;
	err = write_bytes(stream, bytes);
	return err || !bytes.cut ? err : write_break(stream, end);
}
