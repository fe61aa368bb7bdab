// SPDX-License-Identifier: GPL-2.0
/*
 * Places the INT and STOP markers. Each acts when its region has been filled.
 *
 *         head        wakeup                        tail + size
 *          |            |                               |
 *   ---+---v----+-------v+--------+--------+--------+---v----+---
 *      |###     |        |        |        |        |   #####|###
 *   ---+--------+--------+--------+--------+--------+--------+---
 *         cur           INT                      STOP + INT
 *
 * STOP ends the last region that is wholly free. INT ends the region in which
 * the reader is due, or else the one before STOP's: the PMI then comes in time
 * to move STOP on, if the reader has made room meanwhile.
 */
#include "buffer/buffer.h"
#include "uapi/ptcap.h"

/* The last boundary between regions that is not after @position. */
static unsigned long pt_buffer_round_down(const struct pt_buffer *buf, unsigned long position)
{
	return position - pt_buffer_offset(buf, position) +
	       pt_buffer_region_at(buf, position)->start;
}

/* The bytes from the head to the furthest place for STOP. handle->size is 1 less than is free. */
static long pt_buffer_room(const struct pt_buffer *buf, const struct perf_output_handle *handle)
{
	return pt_buffer_round_down(buf, buf->head + handle->size + 1) - buf->head;
}

/* Sets the markers that never move. */
void pt_buffer_init_markers(struct pt_buffer *buf)
{
	unsigned int i;

	buf->stop = buf->regions;
	buf->intr = buf->regions;
	/* 1 matches no region, so the first call of pt_buffer_reset_markers() places the markers. */
	buf->placed_for.cur = 1;
	if (buf->mode == PT_BUFFER_SNAPSHOT)
		return;

	if (buf->single_entry) {
		for (i = 0; i < buf->nr_regions; i++)
			*buf->regions[i].entry |= TOPA_INT | TOPA_STOP;
	} else if (buf->mode == PT_BUFFER_SNAPSHOT_ABS) {
		/*
		 * Interrupt twice a lap, so that a PMI can be half a lap late and no lap is
		 * missed.
		 */
		*pt_buffer_region_at(buf, buf->size / 2 - 1)->entry |= TOPA_INT;
		*pt_buffer_region_at(buf, buf->size - 1)->entry |= TOPA_INT;
	}
}

static noinline int pt_buffer_move_markers(struct pt_buffer *buf, struct perf_output_handle *handle)
{
	long room = pt_buffer_room(buf, handle);
	long wakeup = handle->wakeup - buf->head;

	if (room <= 0)
		return -ENOSPC;
	buf->placed_for.cur = buf->head - buf->output_off;
	buf->placed_for.limit = buf->head + handle->size;
	buf->placed_for.wakeup = handle->wakeup;
	if (buf->single_entry)
		return 0;

	*buf->stop->entry &= ~(TOPA_INT | TOPA_STOP);
	*buf->intr->entry &= ~TOPA_INT;

	buf->stop = pt_buffer_region_at(buf, buf->head + room - 1);
	wakeup = min(wakeup, room - (long)buf->stop->size);
	buf->intr = wakeup > 0 ? pt_buffer_region_at(buf, buf->head + wakeup - 1) : buf->cur;

	*buf->stop->entry |= TOPA_INT | TOPA_STOP;
	*buf->intr->entry |= TOPA_INT;
	return 0;
}

/**
 * pt_buffer_reset_markers() - place INT and STOP for a streaming transaction
 * @buf: the buffer, after pt_buffer_reset_offsets() and with TraceEn clear
 * @handle: the transaction, which says how much is free and when to wake the reader
 *
 * Return: 0, or -ENOSPC if the free space ends within the current region, where
 * the hardware cannot be made to stop. Tracing must not start then.
 */
int pt_buffer_reset_markers(struct pt_buffer *buf, struct perf_output_handle *handle)
{
	/* Most context switches find the markers in place. */
	if (buf->placed_for.cur == buf->head - buf->output_off &&
	    buf->placed_for.limit == buf->head + handle->size &&
	    buf->placed_for.wakeup == handle->wakeup)
		return 0;
	return pt_buffer_move_markers(buf, handle);
}

/**
 * pt_buffer_keep_margin() - ask for a PMI well ahead of STOP
 * @buf: the buffer, ready for pt_buffer_reset_markers()
 * @handle: the transaction, whose wakeup may be brought forward
 *
 * Nothing bounds how late a PMI is, so the margin is wide: 3/8 of the ring. With
 * a watermark of up to 1/4, the reader has been woken before the margin begins.
 *
 * Return: true if the head is in the margin already.
 */
bool pt_buffer_keep_margin(const struct pt_buffer *buf, struct perf_output_handle *handle)
{
	unsigned long margin = PTCAP_LOSSLESS_MARGIN(buf->size) & PAGE_MASK;
	unsigned long start = pt_buffer_round_down(buf, buf->head + pt_buffer_room(buf, handle) -
							margin);

	if ((long)(start - handle->wakeup) < 0)
		handle->wakeup = start;
	return (long)(start - buf->head) <= 0;
}
