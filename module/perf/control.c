// SPDX-License-Identifier: GPL-2.0
/*
 * The control PMU. Reading one of its events performs a verb, which is how both
 * the reader and BPF programs reach the driver on any kernel. The verbs run with
 * interrupts off, possibly in NMI or under any lock, so they take none.
 */
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "core/capture.h"
#include "core/task_work.h"
#include "follow/follow.h"
#include "host/perf_core.h"
#include "perf/join.h"
#include "perf/pmu.h"
#include "probe/probe.h"
#include "task/freeze.h"
#include "task/holder.h"
#include "task/member.h"
#include "task/stack.h"
#include "task/wait.h"
#include "task/window.h"

/**
 * struct pt_control - a control event's pmu_private
 * @capture: holds a reference
 * @frames: the state of PTCAP_VERB_THREAD_FRAME, or NULL
 * @probe: the state of PTCAP_VERB_PROBE, or NULL
 * @holder: the result of PTCAP_VERB_HOLDER
 */
struct pt_control {
	struct pt_capture *capture;
	struct pt_frames *frames;
	struct pt_probe *probe;
	pid_t holder;
};

static u64 pt_verb_traced(struct pt_capture *capture)
{
	return pt_capture_traces_current(capture);
}

static u64 pt_verb_mark(struct pt_capture *capture)
{
	pt_mark_add(&capture->mark, &capture->gates);
	return 1;
}

static u64 pt_verb_unmark(struct pt_capture *capture)
{
	return pt_mark_remove(&capture->mark);
}

static u64 pt_verb_stopped_at(struct pt_capture *capture)
{
	return READ_ONCE(capture->mark.stopped_at);
}

static u64 pt_verb_frozen_at(struct pt_capture *capture)
{
	return pt_gates_frozen(&capture->gates) ? READ_ONCE(capture->gates.frozen_at) : 0;
}

static u64 pt_verb_wake(struct pt_capture *capture)
{
	if (pt_sleepers_room_was_wanted(&capture->sleepers))
		pt_gates_notify(&capture->gates);
	return 1;
}

static u64 pt_verb_held_ns(struct pt_capture *capture)
{
	return atomic64_read(&capture->sleepers.held_ns);
}

static u64 pt_verb_missed_tasks(struct pt_capture *capture)
{
	return atomic_read(&capture->members.missed);
}

static u64 pt_verb_clock(struct pt_capture *capture)
{
	return local_clock();
}

/* These verbs were performed by pt_control_prepare(), so a read has nothing to do. */
static u64 pt_verb_done(struct pt_capture *capture)
{
	return 1;
}

static u64 (* const pt_verbs[PTCAP_NR_VERBS])(struct pt_capture *capture) = {
	[PTCAP_VERB_TRACED]		= pt_verb_traced,
	[PTCAP_VERB_FREEZE]		= pt_freeze,
	[PTCAP_VERB_THAW]		= pt_thaw,
	[PTCAP_VERB_PAUSE]		= pt_pause,
	[PTCAP_VERB_RESUME]		= pt_resume,
	[PTCAP_VERB_ENTER]		= pt_window_enter,
	[PTCAP_VERB_LEAVE]		= pt_window_leave,
	[PTCAP_VERB_WAKE]		= pt_verb_wake,
	[PTCAP_VERB_HELD_NS]		= pt_verb_held_ns,
	[PTCAP_VERB_NEXT_FRAME]		= pt_freeze_next_frame,
	[PTCAP_VERB_MISSED_TASKS]	= pt_verb_missed_tasks,
	[PTCAP_VERB_CLOCK]		= pt_verb_clock,
	[PTCAP_VERB_GUARD_RING]		= pt_verb_done,
	[PTCAP_VERB_MARK]		= pt_verb_mark,
	[PTCAP_VERB_UNMARK]		= pt_verb_unmark,
	[PTCAP_VERB_FIRE]		= pt_fire,
	[PTCAP_VERB_FIRE_LATER]		= pt_fire_later,
	[PTCAP_VERB_QUIET]		= pt_verb_done,
	[PTCAP_VERB_PASSED_OVER]	= pt_passed_over,
	[PTCAP_VERB_STOPPED_AT]		= pt_verb_stopped_at,
	[PTCAP_VERB_WAIT]		= pt_wait_begin,
	[PTCAP_VERB_GO_ON]		= pt_wait_end_one,
	[PTCAP_VERB_WAIT_UNTIMED]	= pt_wait_begin_untimed,
	[PTCAP_VERB_FOLLOW]		= pt_verb_done,
	[PTCAP_VERB_LOG]		= pt_verb_done,
	[PTCAP_VERB_FROZEN_AT]		= pt_verb_frozen_at,
};

static void pt_control_read(struct perf_event *event)
{
	const struct pt_control *control = event->pmu_private;
	u64 result;

	if (control->frames)
		result = pt_frames_next(control->capture, control->frames);
	else if (control->probe)
		result = pt_probe_file_state(control->probe);
	else if (event->attr.config == PTCAP_VERB_HOLDER)
		result = control->holder;
	else
		result = pt_verbs[event->attr.config](control->capture);
	local64_set(&event->count, result);
}

static void pt_control_destroy(struct perf_event *event)
{
	struct pt_control *control = event->pmu_private;

	if (event->attr.config == PTCAP_VERB_GO_ON)
		pt_wait_end_all(control->capture);
	if (control->probe)
		pt_probe_close(control->probe);
	pt_capture_put(control->capture);
	kfree(control->frames);
	kfree(control);
}

/* Does the part of a verb that belongs to the opening of its event, which may sleep. */
static int pt_control_prepare(struct pt_control *control, const struct perf_event_attr *attr)
{
	switch (attr->config) {
	case PTCAP_VERB_GUARD_RING:
		return pt_guards_add_ring(&control->capture->guards, attr->config1);
	case PTCAP_VERB_QUIET:
		WRITE_ONCE(control->capture->hits.quiet_until, attr->config1);
		return 0;
	case PTCAP_VERB_THREAD_FRAME:
		control->frames = pt_frames_open(control->capture, attr->config1);
		return control->frames ? 0 : -ENOMEM;
	case PTCAP_VERB_PROBE:
		control->probe = pt_probe_open(control->capture, u64_to_user_ptr(attr->config1));
		return PTR_ERR_OR_ZERO(control->probe);
	case PTCAP_VERB_FOLLOW:
		return pt_capture_tell_follower(control->capture, pt_follow_add_target,
						u64_to_user_ptr(attr->config1));
	case PTCAP_VERB_LOG:
		return pt_capture_tell_follower(control->capture, pt_follow_add_log,
						u64_to_user_ptr(attr->config1));
	case PTCAP_VERB_HOLDER:
		control->holder = pt_holder_of(attr->config1);
		return 0;
	case PTCAP_VERB_WAIT:
	case PTCAP_VERB_WAIT_UNTIMED:
		/* Whoever has both could stop any thread anyway, by a signal from BPF. */
		if (!perfmon_capable() || !bpf_capable())
			return -EACCES;
		return attr->config1 ? -EINVAL : pt_task_work_supply(control->capture);
	default:
		return attr->config1 ? -EINVAL : 0;
	}
}

static int pt_control_init(struct perf_event *event)
{
	struct pt_control *control;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.config >= PTCAP_NR_VERBS || event->attr.inherit || is_sampling_event(event))
		return -EINVAL;
	err = pt_admit_event(event);
	if (err)
		return err;

	control = kzalloc(sizeof(*control), GFP_KERNEL_ACCOUNT);
	if (!control)
		return -ENOMEM;
	control->capture = pt_capture_open(event->attr.config2);
	err = PTR_ERR_OR_ZERO(control->capture);
	if (err)
		goto free_control;
	err = pt_control_prepare(control, &event->attr);
	if (err)
		goto put_capture;
	event->pmu_private = control;
	event->destroy = pt_control_destroy;
	return 0;

put_capture:
	pt_capture_put(control->capture);
free_control:
	kfree(control);
	return err;
}

static int pt_control_add(struct perf_event *event, int flags)
{
	return 0;
}

/*
 * When a CPU goes offline its events are removed for good, but a BPF program can still read their
 * last count. Clear the count, so that it does not pass for the result of a verb.
 */
static void pt_control_del(struct perf_event *event, int flags)
{
	if (!event->hw.target)
		local64_set(&event->count, 0);
}

static void pt_control_nop(struct perf_event *event, int flags)
{
}

static struct pmu pt_control_pmu = {
	.module		= THIS_MODULE,
	.attr_groups	= pt_control_attr_groups,
	.task_ctx_nr	= perf_sw_context,
	.event_init	= pt_control_init,
	.add		= pt_control_add,
	.del		= pt_control_del,
	.start		= pt_control_nop,
	.stop		= pt_control_nop,
	.read		= pt_control_read,
};

int __init pt_control_pmu_register(void)
{
	int err = perf_pmu_register(&pt_control_pmu, PTCAP_CONTROL_PMU_NAME, -1);

	if (!err)
		pt_set_pmu_bus(&pt_control_pmu);
	return err;
}

void pt_control_pmu_unregister(void)
{
	perf_pmu_unregister(&pt_control_pmu);
}
