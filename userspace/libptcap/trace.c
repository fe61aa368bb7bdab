// SPDX-License-Identifier: GPL-2.0
/* The public interface: one event on one thread, whose trace is handed out between its gaps. */
#include "libptcap/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "libptcap/copy.h"
#include "libptcap/pmu.h"
#include "libptcap/psb.h"
#include "libptcap/scan.h"

#define DEFAULT_BUFFER	(1 << 20)
#define MAX_BUFFER	(2ULL << 30)
#define DATA_SIZE	(64 << 10)
#define KNOWN_FLAGS	(PTCAP_OPEN_SNAPSHOT | PTCAP_OPEN_KERNEL | PTCAP_OPEN_START_ON_EXEC)

struct ptcap_trace {
	struct ring ring;
	uint64_t capture;

	/* Trace that has been taken from the ring, and not given out yet */
	struct ptcap_chunk pending;
	/*
	 * Holds the bytes of @pending, unless those can stay in the ring: in one piece, and
	 * streamed.
	 */
	struct aux_copy copy;
	struct aux_bookmark bookmark;
	/* Nothing can be decoded until the next PSB. */
	bool needs_psb;
	/* The module waits to be told that there is room again. */
	bool needs_wake;

	struct breaks breaks;
};

/* As with perf_event_attr, a caller may know fewer members, or more if it leaves those zero. */
static int copy_options(struct ptcap_options *ours, const struct ptcap_options *theirs)
{
	if (!theirs)
		return 0;
	if (theirs->size < sizeof(theirs->size))
		return -EINVAL;
	for (size_t i = sizeof(*ours); i < theirs->size; i++)
		if (((const char *)theirs)[i])
			return -E2BIG;
	memcpy(ours, theirs, MIN(theirs->size, sizeof(*ours)));
	return ours->flags & ~KNOWN_FLAGS || ours->tid < 0 || ours->buffer_size > MAX_BUFFER ?
	       -EINVAL : 0;
}

static int open_ring(struct ptcap_trace *trace, const struct ptcap_options *options, uint64_t config1)
{
	struct ring *ring = &trace->ring;
	int fd, type = pmu_type(PTCAP_PMU_NAME);
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = options->config,
		.config1 = config1 | PTCAP_PSB_ON_START,
		.read_format = RING_READ_FORMAT,
		.disabled = 1,
		.enable_on_exec = !!(options->flags & PTCAP_OPEN_START_ON_EXEC),
		.exclude_kernel = !(options->flags & PTCAP_OPEN_KERNEL),
		.exclude_hv = 1,
	};

	if (type < 0)
		return type;
	/*
	 * A trace is always in a capture, so that a full buffer does not disable its event. The
	 * trace's address is a key that no other trace in this process has.
	 */
	attr.config2 = trace->capture = options->capture ?: (uintptr_t)trace;
	ring->data_size = DATA_SIZE;
	ring->overwrite = options->flags & PTCAP_OPEN_SNAPSHOT;
	ring->aux_size = ring->overwrite ? PTCAP_MIN_ABS_HEAD_SIZE : PTCAP_MIN_STREAM_SIZE;
	while (ring->aux_size < (options->buffer_size ?: DEFAULT_BUFFER))
		ring->aux_size *= 2;
	if (ring->overwrite)
		attr.config1 |= PTCAP_ABS_HEAD;
	else
		attr.aux_watermark = ring->aux_size / 4;
	fd = pmu_open_event(&attr, options->tid, -1);
	return fd < 0 ? fd : ring_add_event(ring, fd);
}

struct ptcap_trace *trace_open(const struct ptcap_options *options, uint64_t config1)
{
	struct ptcap_trace *trace = calloc(1, sizeof(*trace));
	struct ptcap_options known = { 0 };
	int err = trace ? copy_options(&known, options) ?: open_ring(trace, &known, config1) : -ENOMEM;

	if (!err)
		return trace;
	ptcap_close(trace);
	errno = -err;
	return NULL;
}

struct ptcap_trace *ptcap_open(const struct ptcap_options *options)
{
	return trace_open(options, 0);
}

void ptcap_close(struct ptcap_trace *trace)
{
	if (!trace)
		return;
	ring_close(&trace->ring);
	aux_copy_free(&trace->copy);
	free(trace->bookmark.bytes);
	free(trace);
}

int ptcap_fd(const struct ptcap_trace *trace)
{
	return trace->ring.fds[0];
}

/* The caller is done with the last chunk, so the CPU may write over it. */
static void release_chunk(struct ptcap_trace *trace)
{
	if (!trace->ring.overwrite)
		ring_set_aux_tail(&trace->ring, trace->pending.offset);
}

int ptcap_start(struct ptcap_trace *trace)
{
	release_chunk(trace);
	return ring_enable(&trace->ring, true);
}

int ptcap_stop(struct ptcap_trace *trace)
{
	return ring_enable(&trace->ring, false);
}

static int wake(struct ptcap_trace *trace)
{
	int err, fd = pmu_open_verb(trace->capture, PTCAP_VERB_WAKE, 0, -1);

	if (fd < 0)
		return fd;
	err = pmu_perform_verb(fd, NULL);
	close(fd);
	trace->needs_wake = err;
	return err;
}

static void note_record(void *context, const struct perf_event_header *record, uint64_t lost)
{
	struct ptcap_trace *trace = context;
	struct trace_break end;

	if (lost) {
		/* One of those records may have told of a gap. */
		trace->pending.gap |= PTCAP_GAP_BIT(PTCAP_GAP_SIDEBAND_LOST);
	} else if (record->type == PERF_RECORD_AUX) {
		end = ring_record_end(record);
		if (end.causes)
			breaks_add(&trace->breaks, end);
	}
}

static int take_snapshot(struct ptcap_trace *trace)
{
	struct aux_copy *copy = &trace->copy;
	int err = aux_copy_by_position(copy, &trace->ring, &trace->bookmark, false);

	if (err)
		return err;
	trace->pending = (struct ptcap_chunk){
		.data = copy->buf + copy->fresh, .size = copy->len - copy->fresh,
		.offset = copy->offset + copy->fresh,
		.gap = copy->lapped ? PTCAP_GAP_BIT(PTCAP_GAP_OVERWRITTEN) : 0,
	};
	trace->needs_psb |= copy->lapped;
	return 0;
}

static int take_stream(struct ptcap_trace *trace)
{
	uint64_t tail = trace->pending.offset, head = ring_aux_head(&trace->ring);
	struct trace_bytes bytes = ring_aux_bytes(&trace->ring, tail, head);
	int err = 0;

	if (head - tail > trace->ring.aux_size)
		return -EILSEQ;
	trace->pending.data = bytes.parts[0].iov_base;
	if (bytes.parts[1].iov_len) {
		err = aux_copy_range(&trace->copy, &trace->ring, tail, head);
		trace->pending.data = trace->copy.buf;
	}
	trace->pending.size = err ? 0 : head - tail;
	return err;
}

static void skip(struct ptcap_chunk *pending, size_t size)
{
	pending->data += size;
	pending->size -= size;
	pending->offset += size;
}

/* Takes @chunk from the front of what is pending, as far as the first gap. */
static void cut_chunk(struct ptcap_trace *trace, struct ptcap_chunk *chunk)
{
	struct ptcap_chunk *pending = &trace->pending;
	struct pt_scan scan = PT_SCAN_AT_PACKET;
	struct trace_cut cut;
	uint64_t position;

	if (trace->needs_psb) {
		skip(pending, pt_first_psb(pending->data, pending->size));
		trace->needs_psb = !pending->size;
	}
	*chunk = *pending;
	position = pending->offset;
	breaks_cut(&trace->breaks, &position, position + pending->size, &cut);
	pending->gap = 0;
	skip(pending, position - pending->offset);

	chunk->size = cut.to - cut.from;
	chunk->gap |= cut.end.causes;
	if (cut.end.causes)
		pt_scan_feed(&scan, chunk->data, chunk->size);
	chunk->size -= scan.stump_len;
}

static void note_overflow(void *chunk, uint64_t position __attribute__((unused)),
			  const struct pt_clock *clock __attribute__((unused)))
{
	((struct ptcap_chunk *)chunk)->gap |= PTCAP_GAP_BIT(PTCAP_GAP_HARDWARE_OVERFLOW);
}

int ptcap_read(struct ptcap_trace *trace, struct ptcap_chunk *chunk)
{
	const unsigned int may_be_full = PTCAP_GAP_BIT(PTCAP_GAP_BUFFER_FULL) |
					 PTCAP_GAP_BIT(PTCAP_GAP_SIDEBAND_LOST);
	struct pt_scan scan = PT_SCAN_AT_PACKET;
	int err;

	*chunk = (struct ptcap_chunk){ 0 };
	release_chunk(trace);
	err = trace->needs_wake ? wake(trace) : 0;
	if (!err && !trace->pending.size)
		err = trace->ring.overwrite ? take_snapshot(trace) : take_stream(trace);
	if (err)
		return err;

	/* perf logs a gap before it moves the head, so none in what is pending can be missed. */
	ring_read(&trace->ring, note_record, trace);
	cut_chunk(trace, chunk);
	trace->needs_wake = chunk->gap & may_be_full;
	/* Walking the packets is slow, and most chunks lack the two bytes of an OVF. */
	if (pt_may_overflow(chunk->data, chunk->size))
		pt_scan_overflows(&scan, chunk->data, chunk->size, note_overflow, chunk);
	return 0;
}
