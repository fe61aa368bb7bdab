// SPDX-License-Identifier: GPL-2.0
/*
 * The claim takes two pinned events on each CPU. KVM's virtual LBR event makes perf leave the
 * LBR's MSRs alone, except that it clears them at each switch-in. But it does not keep other LBR
 * events off the CPU. A branch-counting event does that, by asking for a branch filter that no
 * one else would: perf does not schedule events with different filters together.
 */
#include <linux/cpu.h>

#include "host/hotplug.h"
#include "host/lbr_claim.h"
#include "host/perf_core.h"
#include "hw/lbr.h"

#define EVENT_BRANCHES_RETIRED 0x00c4

static const u64 lbr_event_configs[] = { INTEL_FIXED_VLBR_EVENT, EVENT_BRANCHES_RETIRED };

/* Only the CPU's hotplug callbacks touch this. */
struct pt_lbr_claim {
	struct perf_event *events[ARRAY_SIZE(lbr_event_configs)];
};

static DEFINE_PER_CPU(struct pt_lbr_claim, pt_lbr_claims);

static struct perf_event *pt_lbr_create_event(unsigned int cpu, u64 config)
{
	static const char * const core_pmus[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = config,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_COND |
				      PERF_SAMPLE_BRANCH_IND_JUMP,
		.pinned = 1,
		.exclude_host = 1,
	};
	struct perf_event *event = ERR_PTR(-ENOENT);
	unsigned int i;

	/* On a hybrid system each core PMU answers -ENOENT for the others' CPUs. */
	for (i = 0; i < ARRAY_SIZE(core_pmus) && event == ERR_PTR(-ENOENT); i++)
		event = pt_create_cpu_event(core_pmus[i], &attr, cpu);
	return event == ERR_PTR(-ENOENT) ? ERR_PTR(-EOPNOTSUPP) : event;
}

static void pt_lbr_give_back_here(void *unused)
{
	pt_lbr_give_back();
}

static int pt_lbr_unclaim_cpu(unsigned int cpu)
{
	struct pt_lbr_claim *claim = per_cpu_ptr(&pt_lbr_claims, cpu);
	int i;

	smp_call_function_single(cpu, pt_lbr_give_back_here, NULL, true);
	for (i = ARRAY_SIZE(lbr_event_configs) - 1; i >= 0; i--) {
		if (claim->events[i])
			perf_event_release_kernel(claim->events[i]);
		claim->events[i] = NULL;
	}
	return 0;
}

static int pt_lbr_create_events(unsigned int cpu)
{
	struct pt_lbr_claim *claim = per_cpu_ptr(&pt_lbr_claims, cpu);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lbr_event_configs); i++) {
		struct perf_event *event = pt_lbr_create_event(cpu, lbr_event_configs[i]);

		if (IS_ERR(event))
			return PTR_ERR(event);
		claim->events[i] = event;
		if (event->state != PERF_EVENT_STATE_ACTIVE)
			return -EBUSY;
	}
	return 0;
}

static void pt_lbr_check_here(void *result)
{
	int *err = result;

	if (pt_lbr_supported())
		*err = pt_lbr_in_use() ? -EBUSY : 0;
}

static void pt_lbr_take_here(void *unused)
{
	pt_lbr_take();
}

static int pt_lbr_claim_cpu(unsigned int cpu)
{
	int err = -EOPNOTSUPP;

	smp_call_function_single(cpu, pt_lbr_check_here, &err, true);
	if (!err)
		err = pt_lbr_create_events(cpu);
	if (err)
		pt_lbr_unclaim_cpu(cpu);
	else
		smp_call_function_single(cpu, pt_lbr_take_here, NULL, true);
	return pt_hotplug_result(cpu, err);
}

static struct pt_hotplug pt_lbr_hotplug =
	PT_HOTPLUG(pt_lbr_hotplug, "perf/x86/ptcap/lbr:online", pt_lbr_claim_cpu, pt_lbr_unclaim_cpu);

/*
 * The first event that needs perf's context-switch hooks, as an LBR event does, takes the CPU
 * hotplug lock to turn them on. We create our events with that lock held, and taking it again
 * would deadlock with a CPU that waits to come or go. So a dummy event turns the hooks on first.
 */
int pt_lbr_claim(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.context_switch = 1,
	};
	struct perf_event *first;
	int err;

	first = pt_create_cpu_event("software", &attr, cpumask_first(cpu_online_mask));
	if (IS_ERR(first))
		return PTR_ERR(first);
	err = pt_hotplug_get(&pt_lbr_hotplug);
	perf_event_release_kernel(first);
	return err;
}

void pt_lbr_unclaim(void)
{
	pt_hotplug_put(&pt_lbr_hotplug);
}
