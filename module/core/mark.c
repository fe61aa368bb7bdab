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
#include "core/mark.h"

/*
 * Begins a new epoch, unless an earlier mark stands, which protects the later moments too. The
 * epoch must change before the new mark is visible, or a CPU could measure from the position of an
 * old mark.
 */
static void pt_mark_prepare(struct pt_mark *mark, const struct pt_gates *gates)
{
	if (!pt_mark_stands(mark, gates))
		atomic_inc_return(&mark->epoch);
}

/* The notification makes each CPU begin a new transaction, which notes where its head is. */
void pt_mark_add(struct pt_mark *mark, struct pt_gates *gates)
{
	pt_mark_prepare(mark, gates);
	if (atomic_inc_return(&mark->depth) == 1)
		pt_gates_notify(gates);
}

bool pt_mark_take(struct pt_mark *mark, struct pt_gates *gates)
{
	pt_mark_prepare(mark, gates);
	if (atomic_fetch_or(PT_GATE_TAKEN, &gates->freezes) & PT_GATE_TAKEN)
		return false;
	pt_gates_notify(gates);
	return true;
}

bool pt_mark_remove(struct pt_mark *mark)
{
	return atomic_dec_if_positive(&mark->depth) >= 0;
}

void pt_mark_renew(struct pt_mark *mark)
{
	WRITE_ONCE(mark->stopped_at, 0);
	atomic_inc(&mark->epoch);
}

/*
 * This only sets the gate. The caller's CPU may still start its trace once more, and then traces
 * until the notification arrives.
 */
void pt_mark_stop(struct pt_mark *mark, struct pt_gates *gates)
{
	if (pt_gates_freeze(gates, 0) & PT_GATE_FROZEN)
		return;
	WRITE_ONCE(mark->stopped_at, READ_ONCE(gates->frozen_at));
	pt_gates_notify(gates);
}

void pt_mark_check(struct pt_mark *mark, struct pt_gates *gates, struct pt_buffer *buf)
{
	unsigned long next_interrupt = round_up(buf->head + 1, buf->size / 2);
	u32 epoch = atomic_read(&mark->epoch);

	if (buf->mode != PT_BUFFER_SNAPSHOT_ABS)
		return;
	if (buf->mark_epoch != epoch) {
		buf->mark_epoch = epoch;
		buf->mark = buf->head;
	}
	if (next_interrupt - buf->mark > buf->size / 4 * 3)
		pt_mark_stop(mark, gates);
}
