// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks of PTCAP_FOLLOW_PMU_NAME. That PMU is not exclusive, so perf keeps the events of
 * all following captures scheduled in, and task/run.c picks one at each switch.
 */
#include <linux/module.h>

#include "core/context.h"
#include "perf/aux_area.h"
#include "perf/event.h"
#include "perf/filters.h"
#include "perf/pmu.h"
#include "task/follower.h"
#include "task/hooks.h"
#include "task/run.h"

static struct pt_follower_cpu *pt_follower_here(struct perf_event *event)
{
	const struct pt_event *config = event->pmu_private;

	return this_cpu_ptr(config->capture->follower->cpus);
}

static int pt_following_init(struct perf_event *event)
{
	struct pt_event *config;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	err = pt_event_open(event);
	if (err)
		return err;
	config = event->pmu_private;
	config->log = &per_cpu_ptr(config->capture->follower->cpus, event->cpu)->log;
	/* Suppress PERF_RECORD_ITRACE_START, which would name any running thread, member or not. */
	event->attach_state |= PERF_ATTACH_ITRACE;
	return 0;
}

static void pt_following_set_state(struct perf_event *event, int state)
{
	WRITE_ONCE(event->hw.state, state);
	if (event == this_cpu_read(pt_cpu.event))
		pt_request(PT_REQUEST_UPDATE);
}

static void pt_following_start(struct perf_event *event, int flags)
{
	perf_event_addr_filters_sync(event);
	/* An NMI may start the trace as soon as it sees the new state. */
	barrier();
	pt_following_set_state(event, 0);
}

/* perf calls this in NMI when it throttles another event of the group. */
static void pt_following_stop(struct perf_event *event, int flags)
{
	pt_following_set_state(event, PERF_HES_STOPPED | PERF_HES_UPTODATE);
}

static int pt_following_add(struct perf_event *event, int flags)
{
	struct pt_follower_cpu *here = pt_follower_here(event);

	if (here->event)
		return -EBUSY;
	pt_following_stop(event, 0);
	if (flags & PERF_EF_START)
		pt_following_start(event, 0);
	here->event = event;
	here->lacks_event = false;
	pt_hooks_refresh();
	return 0;
}

/* perf also removes and re-adds an event when others change, so this ends no member's run. */
static void pt_following_del(struct perf_event *event, int flags)
{
	pt_follower_here(event)->event = NULL;
	if (event == this_cpu_read(pt_cpu.event))
		pt_run_release_unit();
}

static void pt_following_read(struct perf_event *event)
{
	if (event == this_cpu_read(pt_cpu.event))
		pt_request(PT_REQUEST_PUBLISH);
}

struct pmu pt_following_pmu = {
	.module			= THIS_MODULE,
	.capabilities		= PERF_PMU_CAP_ITRACE,
	.task_ctx_nr		= perf_sw_context,
	.event_init		= pt_following_init,
	.add			= pt_following_add,
	.del			= pt_following_del,
	.start			= pt_following_start,
	.stop			= pt_following_stop,
	.read			= pt_following_read,
	.setup_aux		= pt_buffer_setup_aux,
	.free_aux		= pt_buffer_free_aux,
	.addr_filters_validate	= pt_event_addr_filters_validate,
	.addr_filters_sync	= pt_event_addr_filters_sync,
};
