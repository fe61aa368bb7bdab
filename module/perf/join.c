// SPDX-License-Identifier: GPL-2.0
#include "core/task_work.h"
#include "host/lbr_claim.h"
#include "perf/join.h"
#include "task/data.h"
#include "task/hooks.h"
#include "task/reserve.h"

/* Protects what each capture knows of its trace events, and the count of the hooks' users. */
static DEFINE_MUTEX(pt_join_lock);

static int pt_capture_set_up(struct pt_capture *capture)
{
	int err;

	if (!(capture->options & PT_TASK_OPTIONS))
		return 0;
	if (capture->options & PTCAP_LOSSLESS) {
		/* The bound on a user's guards then serves for the spare files too. */
		err = pt_guards_prepare(&capture->guards);
		if (err)
			return err;
		err = pt_task_work_supply(capture);
		if (err)
			return err;
	}
	err = pt_hooks_get();
	if (err)
		return err;
	if (capture->options & PTCAP_CALL_STACK) {
		err = pt_lbr_claim();
		if (err) {
			pt_hooks_put();
			return err;
		}
	}
	pt_reserve_get(capture->options);
	return 0;
}

static void pt_capture_tear_down(struct pt_capture *capture)
{
	if (!(capture->options & PT_TASK_OPTIONS))
		return;
	pt_task_detach_all(capture);
	pt_reserve_put(capture->options);
	if (capture->options & PTCAP_CALL_STACK)
		pt_lbr_unclaim();
	pt_hooks_put();
}

static int pt_capture_add_event(struct pt_capture *capture, struct perf_event *event)
{
	struct task_struct *target = event->hw.target;
	bool first = !capture->nr_trace_events;
	int err = 0;

	if (first) {
		capture->options = event->attr.config1;
		capture->members.per_task = target;
		capture->members.inherit = false;
		err = pt_capture_set_up(capture);
	} else if (capture->options != event->attr.config1 ||
		   capture->members.per_task != !!target) {
		err = -EINVAL;
	}
	if (err)
		return err;

	if (event->attr.inherit)
		WRITE_ONCE(capture->members.inherit, true);
	if (capture->options & PT_TASK_OPTIONS) {
		if (target)
			err = pt_task_offer(capture, event);
		else if (first)
			err = pt_task_attach_global(capture);
	}

	if (!err)
		capture->nr_trace_events++;
	else if (first)
		pt_capture_tear_down(capture);
	return err;
}

struct pt_capture *pt_capture_join(struct perf_event *event)
{
	struct pt_capture *capture = pt_capture_open(event->attr.config2);
	int err;

	if (IS_ERR(capture))
		return capture;

	mutex_lock(&pt_join_lock);
	err = pt_capture_add_event(capture, event);
	mutex_unlock(&pt_join_lock);
	if (!err)
		return capture;
	pt_capture_put(capture);
	return ERR_PTR(err);
}

void pt_capture_leave(struct pt_capture *capture, struct perf_event *event)
{
	if (event->hw.target && (capture->options & PT_TASK_OPTIONS))
		pt_task_end_offer(event);

	/* Threads that were held for this event find that it is gone. */
	atomic_inc(&capture->sleepers.wakeups);
	wake_up_all(&capture->sleepers.queue);
	pt_guards_wake(&capture->guards, &capture->sleepers, true);

	mutex_lock(&pt_join_lock);
	if (!--capture->nr_trace_events)
		pt_capture_tear_down(capture);
	mutex_unlock(&pt_join_lock);
	pt_capture_put(capture);
}
