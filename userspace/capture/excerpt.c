// SPDX-License-Identifier: GPL-2.0
#include "capture/excerpt.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "trace/overlap.h"
#include "trace/packet.h"
#include "util/array.h"

/* So many bytes are compared, in case the module has missed a lap. */
#define CHECKED_BYTES 256

static void copy_out(const struct ring *ring, uint64_t from, uint64_t to, struct excerpt *excerpt)
{
	struct trace_bytes bytes = ring_aux_bytes(ring, from, to);

	*excerpt = (struct excerpt){ .offset = from, .len = to - from,
				     .memory = xrealloc(excerpt->memory, to - from) };
	excerpt->buf = excerpt->memory;
	memcpy(mempcpy(excerpt->buf, bytes.parts[0].iov_base, bytes.parts[0].iov_len),
	       bytes.parts[1].iov_base, bytes.parts[1].iov_len);
}

static void discard(struct excerpt *excerpt, uint64_t len)
{
	len = MIN(len, excerpt->len);
	excerpt->offset += len;
	excerpt->buf += len;
	excerpt->len -= len;
}

static uint64_t oldest_byte(const struct ring *ring, uint64_t head)
{
	return head - MIN(head - ring->aux_base, ring->aux_size);
}

static uint64_t synced_head(const struct ring *ring)
{
	ring_sync(ring);
	return ring_aux_head(ring);
}

/* Copy what the ring has from @from on, less what is overwritten meanwhile. */
static void copy_live(const struct ring *ring, uint64_t from, struct excerpt *excerpt)
{
	uint64_t head = synced_head(ring), intact;

	copy_out(ring, MAX(from, oldest_byte(ring, head)), head, excerpt);
	intact = oldest_byte(ring, synced_head(ring));
	discard(excerpt, intact - MIN(intact, excerpt->offset));
}

static void take_by_position(const struct ring *ring, struct bookmark *mark, bool whole,
			     struct excerpt *excerpt)
{
	size_t checked;

	copy_live(ring, whole ? 0 : mark->offset - mark->bytes.len, excerpt);
	excerpt->lapped = excerpt->offset > mark->offset;
	excerpt->fresh = excerpt->lapped ? 0 : mark->offset - excerpt->offset;
	checked = MIN(excerpt->fresh, mark->bytes.len);
	if (checked && memcmp(excerpt->buf + excerpt->fresh - checked,
			      mark->bytes.buf + mark->bytes.len - checked, checked) != 0) {
		copy_live(ring, 0, excerpt);
		excerpt->lapped = true;
	}
	checked = MIN(excerpt->len, CHECKED_BYTES);
	mark->bytes.len = 0;
	records_put(&mark->bytes, excerpt->buf + excerpt->len - checked, checked);
}

/*
 * intel_pt tells its head only when it stops. Taking the CPU stops a thread's
 * event and the thread with it, so that nothing goes untraced.
 */
static void copy_stopped(const struct tracer *tracer, const struct lane *lane,
			 struct excerpt *excerpt)
{
	const struct ring *ring = &lane->trace;
	size_t count = MAX(lane->cpu + 1, CPU_SETSIZE), size = CPU_ALLOC_SIZE(count);
	cpu_set_t *before = xcalloc(1, size), *here = xcalloc(1, size);
	bool moved, stop;
	uint64_t head;

	CPU_SET_S(lane->cpu, size, here);
	moved = !sched_getaffinity(0, size, before) && !sched_setaffinity(0, size, here);
	stop = !tracer->ended && (!moved || traces_cpus(tracer->options));
	if (stop)
		ring_enable(ring, false);
	head = ring_aux_head(ring);
	copy_out(ring, head, head + ring->aux_size, excerpt);
	discard(excerpt, (ring_aux_head(ring) - head) % ring->aux_size);
	if (stop)
		ring_enable(ring, true);
	if (moved)
		sched_setaffinity(0, size, before);
	free(before);
	free(here);
}

static void take_by_content(const struct tracer *tracer, const struct lane *lane,
			    struct bookmark *mark, struct excerpt *excerpt)
{
	bool consecutive = false, first = !mark->bytes.len;

	copy_stopped(tracer, lane, excerpt);
	/* The TSCs may be a guest's, so their order proves nothing. */
	excerpt->fresh = intel_pt_find_overlap(mark->bytes.buf, mark->bytes.len, excerpt->buf,
					       excerpt->len, true, &consecutive, true) -
			 excerpt->buf;
	excerpt->offset = mark->offset - excerpt->fresh;
	if (excerpt->fresh == excerpt->len)
		return;
	mark->bytes.len = 0;
	records_put(&mark->bytes, excerpt->buf, excerpt->len);
	/* A ring that has not gone round yet has zeros before its first byte. */
	excerpt->lapped = first ? !excerpt->fresh || pt_without_zeros(excerpt->buf, excerpt->fresh) :
				  !consecutive;
	if (!consecutive) {
		discard(excerpt, excerpt->fresh);
		excerpt->fresh = 0;
	}
}

void excerpt_take(const struct tracer *tracer, const struct lane *lane, struct bookmark *mark,
		  bool whole, struct excerpt *excerpt)
{
	*excerpt = (struct excerpt){ 0 };
	if (tracer->options->event.builtin)
		take_by_content(tracer, lane, mark, excerpt);
	else
		take_by_position(&lane->trace, mark, whole, excerpt);
	mark->offset = excerpt->offset + excerpt->len;
}

void excerpt_free(struct excerpt *excerpt)
{
	free(excerpt->memory);
	*excerpt = (struct excerpt){ 0 };
}
