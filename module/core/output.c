// SPDX-License-Identifier: GPL-2.0
/* Joins the hardware to perf's AUX ring, and reports every gap. Runs only within pt_request(). */
#include <linux/module.h>

#include "compat/compat.h"
#include "core/errors.h"
#include "core/msrs.h"
#include "core/output.h"
#include "uapi/ptcap.h"

#define PT_GAP_FULL	(PERF_AUX_FLAG_PARTIAL | PTCAP_AUX_FLAG_FULL)
#define PT_GAP_ERROR	(PERF_AUX_FLAG_PARTIAL | PTCAP_AUX_FLAG_ERROR)
#define PT_GAP_VMX	PERF_AUX_FLAG_PARTIAL

/* In each ADDRn_CFG field of RTIT_CTL, this bit makes the range a stop range. */
#define PT_CTL_STOP_RANGES (0x2222ULL << RTIT_CTL_ADDR0_OFFSET)

/* Reports a gap at the point where this transaction will end. */
static void pt_output_gap(struct pt *pt, u32 gap)
{
	struct pt_buffer *buf = pt->buf;
	u32 flags = gap;

	buf->needs_psb = true;
	if (gap == PT_GAP_FULL && buf->mode == PT_BUFFER_STREAM && !pt->capture) {
		/* The core is going to disable the event, so do not start what it would cut. */
		flags = PERF_AUX_FLAG_TRUNCATED;
		pt->event->hw.state |= PERF_HES_STOPPED;
	} else if (buf->gap == gap) {
		return;
	}
	perf_aux_output_flag(&pt->handle, flags);

	if (buf->gap != gap) {
		pt->stats.gaps_buffer_full += gap == PT_GAP_FULL;
		pt->stats.gaps_hardware_error += gap == PT_GAP_ERROR;
		pt->stats.gaps_vmx += gap == PT_GAP_VMX;
	}
	buf->gap = gap;
}

/*
 * Return: whether the head is in the margin before STOP, where threads are held.
 *
 * The time-out is kept in the buffer. So a reader that is stuck delays the target by one time-out
 * in all, however many threads there are and however often signals interrupt them.
 */
static noinline bool pt_output_check_margin(struct pt *pt, u64 options)
{
	struct pt_buffer *buf = pt->buf;

	if (!pt_buffer_keep_margin(buf, &pt->handle)) {
		buf->hold_until = 0;
		return false;
	}
	if (!buf->hold_until)
		buf->hold_until = pt_hold_deadline(options);
	if (time_is_after_jiffies(buf->hold_until))
		pt->hold_until = buf->hold_until;
	return true;
}

/* Opens a transaction and places the markers. Return: whether it is short of room. */
static __always_inline bool pt_output_open(struct pt *pt)
{
	const struct pt_event *config = pt->event->pmu_private;
	struct perf_output_handle *handle = &pt->handle;
	struct pt_buffer *buf = perf_aux_output_begin(handle, pt->event);
	struct pt_capture *capture = pt->capture;
	bool low = false;

	pt->hold_until = 0;
	/* By way of a shared ring, perf can hand us the AUX data of another driver. */
	if (unlikely(!buf || buf->owner != THIS_MODULE)) {
		if (buf)
			perf_aux_output_end(handle, 0);
		pt->no_buffer = true;
		return false;
	}

	pt->buf = buf;
	pt->resume_allowed = true;
	pt_buffer_reset_offsets(buf, handle->head);
	if (buf->mode != PT_BUFFER_STREAM) {
		if (capture && unlikely(pt_capture_marked(capture)))
			pt_mark_check(&capture->mark, &capture->gates, buf);
		return false;
	}

	if (capture) {
		/* The core disables an event that it finds with one byte free, or none. */
		handle->size -= 2;
		if (config->options & PTCAP_LOSSLESS)
			low = pt_output_check_margin(pt, config->options);
	}
	pt->resume_allowed = !pt_buffer_reset_markers(buf, handle);
	return low || !pt->resume_allowed;
}

/**
 * pt_output_begin() - open a transaction, which stays open if it has room
 * @pt: the context
 * @wanted_now: the trace is about to start, so a lack of room is a loss
 */
void pt_output_begin(struct pt *pt, bool wanted_now)
{
	bool short_of_room = pt_output_open(pt);

	/* The reader may have made room just before we asked to be told, so look again. */
	if (short_of_room && pt->capture && pt_sleepers_want_room(&pt->capture->sleepers)) {
		pt_output_end(pt);
		pt_output_open(pt);
	}
	if (!pt->buf)
		return;

	if (pt->resume_allowed) {
		WRITE_ONCE(pt->handle_nmi, pt->buf->mode != PT_BUFFER_SNAPSHOT);
	} else {
		if (wanted_now)
			pt_output_gap(pt, PT_GAP_FULL);
		pt_output_end(pt);
	}
	if (pt->hold_until && wanted_now)
		pt_request_hold();
}

void pt_output_resume(struct pt *pt)
{
	struct pt_buffer *buf = pt->buf;
	u32 epoch = pt->capture ? pt_gates_epoch(&pt->capture->gates) : buf->epoch;
	bool psb = buf->needs_psb || pt->psb_due || buf->epoch != epoch;

	if (unlikely(pt->state != PT_CPU_OURS ||
		     pt_config_start(pt, pt->event->pmu_private, psb))) {
		pt_output_gap(pt, pt->state == PT_CPU_OURS ? PT_GAP_VMX : PT_GAP_ERROR);
		pt_output_end(pt);
		return;
	}

	pt->pause_allowed = true;
	pt->written = true;
	pt->psb_due = false;
	buf->needs_psb = false;
	buf->epoch = epoch;
	buf->gap = 0;
}

void pt_output_pause(struct pt *pt)
{
	pt->pause_allowed = false;
	if (unlikely(pt_rtit_stop(pt->ctl))) {
		pt_output_gap(pt, PT_GAP_VMX);
		pt_output_end(pt);
	}
}

/* Finds out where the trace got to, and why it ended if it did so by itself. */
static void pt_handle_status(struct pt *pt)
{
	u64 status = pt_rtit_take_status();

	if (unlikely(pt_read_offset(pt) || (status & RTIT_STATUS_ERROR))) {
		pt_error_report(status, pt->output_base, pt->output_mask);
		pt_msrs_reload(pt);
		pt_output_gap(pt, PT_GAP_ERROR);
	} else if (unlikely(pt_buffer_hit_stop(pt->buf))) {
		pt_output_gap(pt, PT_GAP_FULL);
	} else if (unlikely(status & RTIT_STATUS_STOPPED)) {
		/* With no stop range to blame, the output stopped, wherever the offset says it is. */
		if (pt->ctl & PT_CTL_STOP_RANGES)
			pt->trace_stopped = true;
		else
			pt_output_gap(pt, PT_GAP_FULL);
	}
}

/* Publishes what was written. TraceEn is clear. */
void pt_output_end(struct pt *pt)
{
	struct pt_buffer *buf = pt->buf;
	unsigned long size = 0;

	WRITE_ONCE(pt->handle_nmi, false);
	if (pt->written) {
		pt_handle_status(pt);
		size = pt_update_head(buf);
		pt->stats.bytes += size;
		/*
		 * Packet stores are weakly ordered, so they need a real fence
		 * before aux_head (SDM, "Flushing Trace Output").
		 */
		wmb();
	}

	if (buf->mode == PT_BUFFER_SNAPSHOT) {
		/* Readers of intel_pt expect an offset, and the whole ring to count as new. */
		pt->handle.head = pt_buffer_offset(buf, buf->head);
		size = buf->size;
	} else if (buf->mode == PT_BUFFER_SNAPSHOT_ABS) {
		pt->handle.head = buf->head;
		size = 0;
	}

	pt->buf = NULL;
	pt->resume_allowed = false;
	pt->written = false;
	perf_aux_output_end(&pt->handle, size);
}
