// SPDX-License-Identifier: GPL-2.0
#include "core/context.h"
#include "core/sideband.h"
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
	err = capture->options & PTCAP_LOSSLESS ? pt_task_work_supply(capture) : 0;
	err = err ?: pt_hooks_get();
	if (!err && (capture->options & PTCAP_CALL_STACK)) {
		err = pt_lbr_claim();
		if (err)
			pt_hooks_put();
	}
	if (!err)
		pt_reserve_get(capture->options);
	return err;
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

static int pt_capture_attach_target(struct pt_capture *capture, struct perf_event *event)
{
	struct pt_event *config = event->pmu_private;

	rcu_read_lock();
	config->attached_target = !pt_task_find_in(capture, event->hw.target);
	rcu_read_unlock();
	return config->attached_target ? pt_task_attach(capture, event->hw.target) : 0;
}

static int pt_capture_add_event(struct pt_capture *capture, struct perf_event *event)
{
	struct task_struct *target = event->hw.target;
	bool first = !capture->nr_trace_events;
	int err = 0;

	if (first) {
		capture->options = event->attr.config1;
		capture->per_task = target;
		capture->inherit = false;
		err = pt_capture_set_up(capture);
	} else if (capture->options != event->attr.config1 || capture->per_task != !!target) {
		err = -EINVAL;
	}
	if (err)
		return err;

	if (event->attr.inherit)
		WRITE_ONCE(capture->inherit, true);
	if (capture->options & PT_TASK_OPTIONS) {
		if (target)
			err = pt_capture_attach_target(capture, event);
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
	const struct pt_event *config = event->pmu_private;

	/* The core checks the right to trace the target only after event_init. */
	if (config->attached_target && !event->ctx)
		pt_task_free(event->hw.target);

	/* Threads that were held for this event find that it is gone. */
	atomic_inc(&capture->notifications);
	wake_up_all(&capture->holds);
	pt_sideband_wake(capture, true);

	mutex_lock(&pt_join_lock);
	if (!--capture->nr_trace_events)
		pt_capture_tear_down(capture);
	mutex_unlock(&pt_join_lock);
	pt_capture_put(capture);
}
