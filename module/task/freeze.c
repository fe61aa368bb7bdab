// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/clock.h>

#include "core/context.h"
#include "task/freeze.h"
#include "task/stack.h"

static bool pt_cpu_traces_for(const struct pt_capture *capture)
{
	return this_cpu_read(pt_cpu.capture) == capture;
}

/* Applies a changed gate: on this CPU now, on the others as soon as they take an interrupt. */
static u64 pt_apply_gates(struct pt_capture *capture)
{
	if (pt_cpu_traces_for(capture))
		pt_request(PT_REQUEST_UPDATE);
	pt_gates_notify(&capture->gates);
	return 1;
}

u64 pt_pause(struct pt_capture *capture)
{
	WRITE_ONCE(capture->gates.paused, true);
	return pt_apply_gates(capture);
}

u64 pt_resume(struct pt_capture *capture)
{
	WRITE_ONCE(capture->gates.paused, false);
	return pt_apply_gates(capture);
}

/* The current thread has become the owner of the freeze, so keep its call stack for the reader. */
static u64 pt_take_freeze(struct pt_capture *capture)
{
	pt_stack_of_current(capture, &capture->hits.stack);
	atomic_set(&capture->hits.next_frame, 0);
	return 1;
}

u64 pt_freeze(struct pt_capture *capture)
{
	int old = pt_gates_freeze(&capture->gates, PT_GATE_TAKEN);

	if (pt_cpu_traces_for(capture))
		pt_request_stop();
	if (!(old & PT_GATE_FROZEN))
		pt_gates_notify(&capture->gates);
	return old & PT_GATE_TAKEN ? 0 : pt_take_freeze(capture);
}

static u64 pt_freeze_later(struct pt_capture *capture)
{
	return pt_mark_take(&capture->mark, &capture->gates) ? pt_take_freeze(capture) : 0;
}

u64 pt_thaw(struct pt_capture *capture)
{
	if (!(pt_gates_epoch(&capture->gates) & (PT_GATE_FROZEN | PT_GATE_TAKEN)))
		return 0;
	/* The mark moves before the thaw, or it would freeze the capture again at once. */
	pt_mark_renew(&capture->mark);
	return pt_gates_thaw(&capture->gates) ? pt_apply_gates(capture) : 0;
}

u64 pt_freeze_next_frame(struct pt_capture *capture)
{
	struct pt_hits *hits = &capture->hits;
	unsigned int n = atomic_fetch_add_unless(&hits->next_frame, 1, PTCAP_MAX_FRAMES);
	u64 frame = n < PTCAP_MAX_FRAMES ? READ_ONCE(hits->stack.from[n]) : 0;

	if (!frame)
		atomic_set(&hits->next_frame, PTCAP_MAX_FRAMES);
	return frame;
}

static u64 pt_fire_by(struct pt_capture *capture, u64 (*freeze)(struct pt_capture *capture))
{
	struct pt_hits *hits = &capture->hits;
	u64 passed_before = atomic64_read(&hits->passed_over);
	u64 quiet_until = READ_ONCE(hits->quiet_until);

	if ((!quiet_until || local_clock() >= quiet_until) && freeze(capture)) {
		WRITE_ONCE(hits->passed_before, passed_before);
		return 1;
	}
	if (quiet_until != PTCAP_QUIET_FOREVER)
		atomic64_inc(&hits->passed_over);
	return 0;
}

u64 pt_fire(struct pt_capture *capture)
{
	return pt_fire_by(capture, pt_freeze);
}

u64 pt_fire_later(struct pt_capture *capture)
{
	return pt_fire_by(capture, pt_freeze_later);
}

u64 pt_passed_over(struct pt_capture *capture)
{
	if (pt_gates_taken(&capture->gates))
		return READ_ONCE(capture->hits.passed_before);
	return atomic64_read(&capture->hits.passed_over);
}
