// SPDX-License-Identifier: GPL-2.0
/*
 * Takes PT from the built-in driver while we have events, and gives it back.
 *
 * The claim is a disabled, CPU-wide intel_pt event on each CPU. It never touches
 * an MSR, but perf's rules for exclusive PMUs make it and any other intel_pt
 * event refuse each other. It also keeps the core PMU's NMI handler active, and
 * keeps the LBR and BTS off where they cannot work beside PT.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/workqueue.h>
#include <asm/apic.h>

#include "compat/compat.h"
#include "core/context.h"
#include "core/msrs.h"
#include "host/claim.h"
#include "host/hotplug.h"
#include "host/perf_core.h"
#include "host/user_return.h"

#define PMI_WAIT_US	1000

/* One CPU's claim: @blocker is the disabled intel_pt event. Only hotplug callbacks touch it. */
struct pt_claim {
	struct perf_event *blocker;
	struct pt_saved_msrs saved;
};

static DEFINE_PER_CPU(struct pt_claim, pt_claims);

static void pt_set_state(enum pt_cpu_state state)
{
	this_cpu_write(pt_cpu.state, state);
	pt_request(PT_REQUEST_UPDATE);
}

static void pt_take_this_cpu(void *result)
{
	int *err = result;

	/* Events are checked against pt_caps, so their RTIT_CTL could fault on a lesser CPU. */
	if (!pt_caps_suffice()) {
		*err = -EOPNOTSUPP;
		return;
	}
	*err = pt_msrs_take(this_cpu_ptr(&pt_cpu), this_cpu_ptr(&pt_claims.saved));
	if (*err)
		return;
	/* Unmask LVTPC, which stays masked if a PMI came while no handler was active. */
	apic->write(APIC_LVTPC, APIC_DM_NMI);
	pt_set_state(PT_CPU_OURS);
}

static int pt_take_cpu(unsigned int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	struct perf_event *blocker = pt_create_cpu_event(BUILT_IN_PMU, &attr, cpu);
	int err = -ENODEV;

	if (IS_ERR(blocker))
		return PTR_ERR(blocker);
	smp_call_function_single(cpu, pt_take_this_cpu, &err, true);
	if (err == -EOPNOTSUPP)
		pr_warn("CPU %u lacks features of those that were online at load: reload the module\n",
			cpu);
	if (err)
		perf_event_release_kernel(blocker);
	else
		per_cpu(pt_claims, cpu).blocker = blocker;
	return err;
}

static void pt_this_cpu_is_foreign(void *unused)
{
	pt_set_state(PT_CPU_FOREIGN);
}

static int pt_claim_cpu(unsigned int cpu)
{
	int err = pt_take_cpu(cpu);
	int ret = pt_hotplug_result(cpu, err);

	if (err && !ret)
		smp_call_function_single(cpu, pt_this_cpu_is_foreign, NULL, true);
	return ret;
}

/*
 * Waits for a PMI that is still on its way. With the last blocker gone, the core PMU's handler
 * would not claim it, and the kernel would report an unknown NMI.
 */
static void pt_wait_for_pmi(void)
{
	unsigned int waited;
	u64 status;

	for (waited = 0; waited < PMI_WAIT_US; waited++) {
		rdmsrq(MSR_CORE_PERF_GLOBAL_STATUS, status);
		if (!(status & GLOBAL_STATUS_TRACE_TOPAPMI))
			break;
		udelay(1);
	}
}

static void pt_give_back_this_cpu(void *unused)
{
	struct pt_claim *claim = this_cpu_ptr(&pt_claims);

	pt_set_state(PT_CPU_ABSENT);
	pt_user_return_unregister();
	if (!claim->blocker)
		return;
	pt_msrs_give_back(this_cpu_ptr(&pt_cpu), &claim->saved);
	pt_wait_for_pmi();
}

static int pt_unclaim_cpu(unsigned int cpu)
{
	struct pt_claim *claim = per_cpu_ptr(&pt_claims, cpu);

	smp_call_function_single(cpu, pt_give_back_this_cpu, NULL, true);
	if (claim->blocker)
		perf_event_release_kernel(claim->blocker);
	claim->blocker = NULL;
	return 0;
}

static struct pt_hotplug pt_claim_hotplug =
	PT_HOTPLUG(pt_claim_hotplug, "perf/x86/ptcap:online", pt_claim_cpu, pt_unclaim_cpu);

int pt_claim(void)
{
	return pt_hotplug_get(&pt_claim_hotplug);
}

void pt_unclaim(void)
{
	pt_hotplug_put(&pt_claim_hotplug);
}

void pt_claim_share(void)
{
	refcount_inc(&pt_claim_hotplug.users);
}

static void pt_unclaim_later(struct work_struct *work)
{
	pt_unclaim();
}

/* The work item owns the last reference, so nobody can queue it twice. */
static DECLARE_WORK(pt_unclaim_work, pt_unclaim_later);

void pt_unclaim_nowait(void)
{
	if (!refcount_dec_not_one(&pt_claim_hotplug.users))
		schedule_work(&pt_unclaim_work);
}

int __init pt_claim_init(void)
{
	if (pt_find_pmu_type(BUILT_IN_PMU) >= 0)
		return 0;
	pr_err("the kernel has no intel_pt PMU to take PT from: was tracing on at boot?\n");
	return -ENODEV;
}

void pt_claim_exit(void)
{
	flush_work(&pt_unclaim_work);
}
