// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks of PTCAP_PMU_NAME, whose events perf schedules as it does those of intel_pt. They
 * record what perf wants, and core/ acts on it. Both PMUs that trace are registered here.
 */
#include <linux/module.h>

#include "compat/compat.h"
#include "core/context.h"
#include "perf/aux_area.h"
#include "perf/event.h"
#include "perf/filters.h"
#include "perf/pmu.h"
#include "task/hooks.h"
#include "task/run.h"
#include "uapi/ptcap_follow.h"

static int pt_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? pt_event_open(event) : -ENOENT;
}

static void pt_event_start(struct perf_event *event, int flags)
{
	const struct pt_event *config = event->pmu_private;
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	/* For PERF_EF_RESUME, which may come in NMI, perf has cleared hw.aux_paused already. */
	if (!(flags & PERF_EF_RESUME)) {
		perf_event_addr_filters_sync(event);
		pt->trace_stopped = false;
		pt->psb_due = config->options & PTCAP_PSB_ON_START;
		/* An NMI may start the trace as soon as it sees the new state. */
		barrier();
		WRITE_ONCE(event->hw.state, 0);
	}
	pt_request(PT_REQUEST_UPDATE);
}

/* perf may call this in NMI: for PERF_EF_PAUSE, and when it throttles a sibling event. */
static void pt_event_stop(struct perf_event *event, int flags)
{
	if (!(flags & PERF_EF_PAUSE))
		WRITE_ONCE(event->hw.state, PERF_HES_STOPPED | PERF_HES_UPTODATE);
	pt_request(PT_REQUEST_UPDATE);
}

static void pt_event_del(struct perf_event *event, int flags)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	pt_event_stop(event, PERF_EF_UPDATE);
	WRITE_ONCE(pt->event, NULL);
	WRITE_ONCE(pt->capture, NULL);
	if (unlikely(pt->running))
		pt_hooks_refresh();
}

static int pt_event_add(struct perf_event *event, int flags)
{
	const struct pt_event *config = event->pmu_private;
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	if (unlikely(pt->event || pt->running) && pt_run_give_way())
		return -EBUSY;

	WRITE_ONCE(event->hw.state, PERF_HES_STOPPED | PERF_HES_UPTODATE);
	WRITE_ONCE(pt->event, event);
	WRITE_ONCE(pt->task_blocked, false);
	if (config->capture) {
		/* Pairs with pt_notify(): it sees us here, or we see its gates. */
		smp_store_mb(pt->capture, config->capture);
		if (config->options & PT_TASK_OPTIONS)
			pt_hooks_event_added(pt_event_of_cgroup(event));
	}
	if (!(flags & PERF_EF_START))
		return 0;

	pt->no_buffer = false;
	pt_event_start(event, 0);
	/*
	 * Without an AUX area, fail. Nothing tells us when one is mapped, but perf will try to
	 * add the event again.
	 */
	if (unlikely(pt->no_buffer)) {
		pt_event_del(event, 0);
		return -EINVAL;
	}
	/*
	 * PERF_ATTACH_ITRACE keeps perf from logging PERF_RECORD_ITRACE_START at every switch-in.
	 * A cgroup's event needs those records: no other names a thread that joins while it runs.
	 */
	if (!pt_event_of_cgroup(event))
		event->attach_state |= PERF_ATTACH_ITRACE;
	return 0;
}

static void pt_event_read(struct perf_event *event)
{
	if ((event->attr.config1 & PTCAP_ABS_HEAD) && event == this_cpu_read(pt_cpu.event))
		pt_request(PT_REQUEST_PUBLISH);
}

static struct pmu pt_pmu = {
	.module			= THIS_MODULE,
	.attr_groups		= pt_attr_groups,
	.capabilities		= PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE |
				  PERF_PMU_CAP_AUX_PAUSE,
	.task_ctx_nr		= perf_sw_context,
	.event_init		= pt_event_init,
	.add			= pt_event_add,
	.del			= pt_event_del,
	.start			= pt_event_start,
	.stop			= pt_event_stop,
	.read			= pt_event_read,
	.setup_aux		= pt_buffer_setup_aux,
	.free_aux		= pt_buffer_free_aux,
	.addr_filters_validate	= pt_event_addr_filters_validate,
	.addr_filters_sync	= pt_event_addr_filters_sync,
};

static int __init pt_register(struct pmu *pmu, const char *name)
{
	pmu->capabilities |= pt_caps.topa_multiple_entries ? PERF_PMU_CAP_AUX_PREFER_LARGE :
							     PERF_PMU_CAP_AUX_NO_SG;
	pmu->nr_addr_filters = pt_caps.nr_ranges;
	return perf_pmu_register(pmu, name, -1);
}

int __init pt_pmu_register(void)
{
	int err = pt_register(&pt_following_pmu, PTCAP_FOLLOW_PMU_NAME);

	if (err)
		return err;
	err = pt_register(&pt_pmu, PTCAP_PMU_NAME);
	if (err)
		perf_pmu_unregister(&pt_following_pmu);
	return err;
}

void pt_pmu_unregister(void)
{
	perf_pmu_unregister(&pt_pmu);
	perf_pmu_unregister(&pt_following_pmu);
}
