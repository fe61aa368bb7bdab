// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "core/cpu.h"
#include "host/claim.h"
#include "host/perf_core.h"
#include "perf/config.h"
#include "perf/event.h"
#include "perf/join.h"
#include "task/data.h"

/*
 * A CPU-wide event of PTCAP_PMU_NAME traces every thread, so it and the events of followers
 * exclude each other. Above 0 this counts the followers' events, and below 0 the CPU-wide ones.
 */
static atomic_t pt_cpu_wide_events;

static bool pt_thread_is_followed(const struct task_struct *task)
{
	const struct pt_task *data;
	bool followed;

	rcu_read_lock();
	data = pt_task_find(task);
	followed = data && data->follower;
	rcu_read_unlock();
	return followed;
}

/* Return: false if followers and plain events would trace the same thread. */
static bool pt_take_threads(const struct perf_event *event)
{
	if (pt_event_follows(event))
		return atomic_inc_unless_negative(&pt_cpu_wide_events);
	if (event->hw.target)
		return !pt_thread_is_followed(event->hw.target);
	return atomic_dec_unless_positive(&pt_cpu_wide_events);
}

static void pt_give_back_threads(const struct perf_event *event)
{
	if (pt_event_follows(event))
		atomic_dec(&pt_cpu_wide_events);
	else if (!event->hw.target)
		atomic_inc(&pt_cpu_wide_events);
}

static void pt_event_free(struct perf_event *event)
{
	kfree(event->pmu_private);
}

static void pt_event_destroy(struct perf_event *event)
{
	struct pt_event *config = event->pmu_private;

	if (config->capture)
		pt_capture_leave(config->capture, event);
	pt_unclaim();
	pt_give_back_threads(event);
	pt_event_free(event);
}

static int pt_event_acquire(struct perf_event *event, struct pt_event *config)
{
	int err;

	err = pt_config_check(event);
	if (err)
		return err;
	err = pt_admit_event(event);
	if (err)
		return err;
	err = pt_check_cpu_right(event);
	if (err)
		return err;
	if (!pt_take_threads(event))
		return -EBUSY;
	err = pt_claim();
	if (err)
		goto give_back;
	config->capture = event->attr.config2 ? pt_capture_join(event) : NULL;
	err = PTR_ERR_OR_ZERO(config->capture);
	if (err)
		goto unclaim;
	return 0;

unclaim:
	pt_unclaim();
give_back:
	pt_give_back_threads(event);
	return err;
}

int pt_event_open(struct perf_event *event)
{
	struct pt_event *config = kzalloc(sizeof(*config), GFP_KERNEL_ACCOUNT);
	int err;

	if (!config)
		return -ENOMEM;
	config->ctl = pt_config_ctl(&event->attr);
	config->options = event->attr.config1;
	event->pmu_private = config;

	/*
	 * An inherited event borrows the claim and the capture of its parent, which outlives it.
	 * It could not take its own, since fork holds locks that pt_claim() needs.
	 */
	if (event->parent) {
		config->capture = ((struct pt_event *)event->parent->pmu_private)->capture;
		event->destroy = pt_event_free;
		return 0;
	}

	err = pt_event_acquire(event, config);
	if (err)
		kfree(config);
	else
		event->destroy = pt_event_destroy;
	return err;
}
