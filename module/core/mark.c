// SPDX-License-Identifier: GPL-2.0
/*
 * A ring with PTCAP_ABS_HEAD has no STOP marker, but interrupts at each half.
 * So a mark is kept by freezing at the last interrupt that is early enough:
 *
 *	    mark           head              the next INT
 *	  ---|--------------|---------------------|------------|---
 *	     |<------- at most 3/4 of the ring ------>|   1/4  |
 *
 * The last quarter is for a PMI that comes late, and for what led up to the mark.
 */
#include <linux/sched/clock.h>

#include "core/mark.h"

/*
 * While an earlier mark stands, it keeps the later moments too. This comes before the
 * capture shows as marked, or a CPU could measure from the position of an old mark.
 */
static void pt_mark_prepare(struct pt_capture *capture)
{
	if (!pt_capture_marked(capture))
		atomic_inc_return(&capture->mark_epoch);
}

/* The notification ends the transaction on each CPU, and the next one notes where its head is. */
u64 pt_mark_add(struct pt_capture *capture)
{
	pt_mark_prepare(capture);
	if (atomic_inc_return(&capture->marks) == 1)
		irq_work_queue(&capture->notify_work);
	return 1;
}

bool pt_mark_take(struct pt_capture *capture)
{
	pt_mark_prepare(capture);
	if (atomic_fetch_or(PT_CAPTURE_TAKEN, &capture->freezes) & PT_CAPTURE_TAKEN)
		return false;
	irq_work_queue(&capture->notify_work);
	return true;
}

u64 pt_mark_remove(struct pt_capture *capture)
{
	return atomic_dec_if_positive(&capture->marks) >= 0;
}

/* The trace starts once more after this has frozen it, until the notification arrives. */
void pt_mark_check(struct pt_capture *capture, struct pt_buffer *buf)
{
	unsigned long next_interrupt = round_up(buf->head + 1, buf->size / 2);
	u32 epoch = atomic_read(&capture->mark_epoch);

	if (buf->mode != PT_BUFFER_SNAPSHOT_ABS)
		return;
	if (buf->mark_epoch != epoch) {
		buf->mark_epoch = epoch;
		buf->mark = buf->head;
	}
	if (next_interrupt - buf->mark <= buf->size / 4 * 3 ||
	    (atomic_fetch_or(PT_CAPTURE_FROZEN, &capture->freezes) & PT_CAPTURE_FROZEN))
		return;
	WRITE_ONCE(capture->stopped_at, local_clock());
	irq_work_queue(&capture->notify_work);
}
