// SPDX-License-Identifier: GPL-2.0
#include "core/task_work.h"
#include "follow/follow.h"
#include "host/lbr_claim.h"
#include "perf/config.h"
#include "perf/join.h"
#include "task/data.h"
#include "task/hooks.h"
#include "task/reserve.h"

/*
 * Protects each capture's options, its count of trace events and its follower, and the counts of
 * the hooks' users.
 */
static DEFINE_MUTEX(pt_join_lock);

static bool pt_needs_task_data(const struct perf_event *event)
{
	return pt_event_follows(event) || (event->attr.config1 & PT_TASK_OPTIONS);
}

/* perf accepts attr.inherit on a CPU-wide event, where it means nothing. */
static bool pt_children_inherit(const struct perf_event *event)
{
	return event->hw.target && event->attr.inherit;
}

static int pt_prepare_holds(struct pt_capture *capture)
{
	/* Guards are limited for each user, so taking them first also limits the spare files. */
	int err = pt_guards_prepare(&capture->guards);

	return err ? err : pt_task_work_supply(capture);
}

static void pt_capture_tear_down(struct pt_capture *capture)
{
	if (capture->follower)
		pt_follow_stop(capture);
	else
		pt_task_detach_all(capture);
	pt_reserve_put(capture->options);
	if (capture->options & PTCAP_CALL_STACK)
		pt_lbr_unclaim();
	pt_hooks_put();
}

/* For the first event of a capture that needs per-task data */
static int pt_capture_set_up(struct pt_capture *capture, const struct perf_event *event)
{
	int err;

	err = capture->options & PTCAP_LOSSLESS ? pt_prepare_holds(capture) : 0;
	if (err)
		return err;
	err = pt_hooks_get();
	if (err)
		return err;
	err = capture->options & PTCAP_CALL_STACK ? pt_lbr_claim() : 0;
	if (err) {
		pt_hooks_put();
		return err;
	}
	pt_reserve_get(capture->options);

	if (pt_event_follows(event))
		err = pt_follow_start(capture);
	else if (event->hw.target)
		err = pt_task_offer(capture, event);
	else
		err = pt_task_attach_global(capture);
	if (err)
		pt_capture_tear_down(capture);
	return err;
}

static int pt_capture_add_first(struct pt_capture *capture, const struct perf_event *event)
{
	capture->options = event->attr.config1;
	capture->members.per_task = event->hw.target;
	capture->members.inherit = pt_children_inherit(event);
	return pt_needs_task_data(event) ? pt_capture_set_up(capture, event) : 0;
}

static int pt_capture_add_another(struct pt_capture *capture, const struct perf_event *event)
{
	if (capture->options != event->attr.config1 ||
	    capture->members.per_task != !!event->hw.target ||
	    !!capture->follower != pt_event_follows(event))
		return -EINVAL;
	if (pt_children_inherit(event))
		WRITE_ONCE(capture->members.inherit, true);
	return event->hw.target && pt_needs_task_data(event) ? pt_task_offer(capture, event) : 0;
}

struct pt_capture *pt_capture_join(struct perf_event *event)
{
	struct pt_capture *capture = pt_capture_open(event->attr.config2);
	int err;

	if (IS_ERR(capture))
		return capture;

	mutex_lock(&pt_join_lock);
	if (capture->nr_trace_events)
		err = pt_capture_add_another(capture, event);
	else
		err = pt_capture_add_first(capture, event);
	capture->nr_trace_events += !err;
	mutex_unlock(&pt_join_lock);
	if (!err)
		return capture;
	pt_capture_put(capture);
	return ERR_PTR(err);
}

void pt_capture_leave(struct pt_capture *capture, struct perf_event *event)
{
	if (event->hw.target && pt_needs_task_data(event))
		pt_task_end_offer(event);

	/* Wake the held threads, so that those which waited for this event's ring go on. */
	atomic_inc(&capture->sleepers.wakeups);
	wake_up_all(&capture->sleepers.queue);
	pt_guards_wake(&capture->guards, &capture->sleepers, true);

	mutex_lock(&pt_join_lock);
	if (!--capture->nr_trace_events && pt_needs_task_data(event))
		pt_capture_tear_down(capture);
	mutex_unlock(&pt_join_lock);
	pt_capture_put(capture);
}

int pt_capture_tell_follower(struct pt_capture *capture,
			     int (*act)(struct pt_follower *follower, void __user *argument),
			     void __user *argument)
{
	int err = -EINVAL;

	/* The process may have given up its rights since it opened the trace events. */
	if (!perfmon_capable())
		return -EACCES;
	mutex_lock(&pt_join_lock);
	if (capture->follower)
		err = act(capture->follower, argument);
	mutex_unlock(&pt_join_lock);
	return err;
}
