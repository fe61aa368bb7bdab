// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the LBR from perf and drives it by hand (SDM vol. 3, "Last Branch
 * Records"). It takes two pinned events on each CPU. One is the virtual LBR
 * event that KVM uses, which makes the core leave the MSRs alone, except that it
 * clears them at each switch-in. That one does not keep other LBR events off the
 * CPU, so the second asks for a branch filter that no one else would: the core
 * does not run events with different filters together.
 */
#include <linux/cpu.h>
#include <asm/cpufeature.h>

#include "compat/compat.h"
#include "cpu/lbr.h"
#include "host/kernel.h"
#include "host/lease.h"

#define LBR_CPUID_LEAF		0x1c
#define LBR_CPUID_NEEDED	GENMASK(2, 0)	/* EBX: CPL filter, type filter, call stack */
#define LBR_CTL_USR		BIT(2)
#define LBR_CTL_CALLS_RETURNS	GENMASK(21, 19)	/* near: relative call, indirect call, return */
#define LBR_USER_CALL_STACK	(ARCH_LBR_CTL_LBREN | ARCH_LBR_CTL_STACK | LBR_CTL_USR | \
				 LBR_CTL_CALLS_RETURNS)
#define EVENT_BRANCHES_RETIRED	0x00c4

static const u64 lbr_event_configs[] = { INTEL_FIXED_VLBR_EVENT, EVENT_BRANCHES_RETIRED };

/**
 * struct pt_lbr - one CPU's LBR
 * @events: those of lbr_event_configs
 * @depth: how many entries it has, or 0 while it is not ours
 * @live: it is recording the current thread's stack
 */
struct pt_lbr {
	struct perf_event *events[ARRAY_SIZE(lbr_event_configs)];
	unsigned int depth;
	bool live;
};

static DEFINE_PER_CPU(struct pt_lbr, pt_lbr);

bool pt_lbr_supported(void)
{
	return boot_cpu_has(X86_FEATURE_ARCH_LBR) &&
	       (cpuid_ebx(LBR_CPUID_LEAF) & LBR_CPUID_NEEDED) == LBR_CPUID_NEEDED;
}

bool pt_lbr_live(void)
{
	return this_cpu_read(pt_lbr.live);
}

/* Return: false if this CPU's LBR is not ours. */
bool pt_lbr_start(const struct pt_lbr_stack *stack)
{
	unsigned int depth = this_cpu_read(pt_lbr.depth);
	unsigned int i;

	if (!depth)
		return false;

	/* Writing the depth clears every entry. */
	wrmsrq(MSR_ARCH_LBR_DEPTH, depth);
	for (i = 0; i < min_t(unsigned int, depth, PTCAP_MAX_FRAMES) && stack->from[i]; i++)
		wrmsrq(MSR_ARCH_LBR_FROM_0 + i, stack->from[i]);
	wrmsrq(MSR_ARCH_LBR_CTL, LBR_USER_CALL_STACK);
	this_cpu_write(pt_lbr.live, true);
	return true;
}

/* A debug exception, such as a uprobe's single step, clears LBREn. */
void pt_lbr_keep_enabled(void)
{
	u64 ctl;

	rdmsrq(MSR_ARCH_LBR_CTL, ctl);
	if (ctl != LBR_USER_CALL_STACK)
		wrmsrq(MSR_ARCH_LBR_CTL, LBR_USER_CALL_STACK);
}

/* The kernel's own calls are not recorded, so the entries hold still. */
void pt_lbr_read(struct pt_lbr_stack *stack)
{
	unsigned int depth = this_cpu_read(pt_lbr.depth);
	unsigned int i;

	for (i = 0; i < PTCAP_MAX_FRAMES; i++) {
		u64 from = 0;

		if (i < depth)
			rdmsrq(MSR_ARCH_LBR_FROM_0 + i, from);
		stack->from[i] = from;
		if (!from)
			break;
	}
}

void pt_lbr_stop(void)
{
	this_cpu_write(pt_lbr.live, false);
	wrmsrq(MSR_ARCH_LBR_CTL, 0);
}

static struct perf_event *pt_lbr_create_event(unsigned int cpu, u64 config)
{
	static const char * const core_pmus[] = { "cpu", "cpu_core", "cpu_atom" };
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

	/* On a hybrid system each core PMU answers -ENOENT for the other's CPUs. */
	for (i = 0; i < ARRAY_SIZE(core_pmus) && event == ERR_PTR(-ENOENT); i++)
		event = pt_create_cpu_event(core_pmus[i], &attr, cpu);
	return event == ERR_PTR(-ENOENT) ? ERR_PTR(-EOPNOTSUPP) : event;
}

static int pt_lbr_cpu_release(unsigned int cpu)
{
	struct pt_lbr *lbr = this_cpu_ptr(&pt_lbr);
	int i;

	local_irq_disable();
	if (lbr->live)
		pt_lbr_stop();
	if (lbr->depth)
		wrmsrq(MSR_ARCH_LBR_DEPTH, lbr->depth);
	lbr->depth = 0;
	local_irq_enable();

	for (i = ARRAY_SIZE(lbr->events) - 1; i >= 0; i--) {
		if (lbr->events[i])
			perf_event_release_kernel(lbr->events[i]);
		lbr->events[i] = NULL;
	}
	return 0;
}

static int pt_lbr_take(struct pt_lbr *lbr, unsigned int cpu)
{
	unsigned int i;
	u64 value;

	rdmsrq(MSR_ARCH_LBR_CTL, value);
	if (value & ARCH_LBR_CTL_LBREN)
		return -EBUSY;

	for (i = 0; i < ARRAY_SIZE(lbr->events); i++) {
		struct perf_event *event = pt_lbr_create_event(cpu, lbr_event_configs[i]);

		if (IS_ERR(event))
			return PTR_ERR(event);
		lbr->events[i] = event;
		if (event->state != PERF_EVENT_STATE_ACTIVE)
			return -EBUSY;
	}

	rdmsrq(MSR_ARCH_LBR_DEPTH, value);
	WRITE_ONCE(lbr->depth, value);
	return 0;
}

static int pt_lbr_cpu_reserve(unsigned int cpu)
{
	int err = pt_lbr_take(this_cpu_ptr(&pt_lbr), cpu);

	if (err)
		pt_lbr_cpu_release(cpu);
	return pt_lease_result(cpu, err);
}

static struct pt_lease pt_lbr_lease =
	PT_LEASE(pt_lbr_lease, "perf/x86/ptcap/lbr:online", pt_lbr_cpu_reserve, pt_lbr_cpu_release);

/*
 * The first event that needs perf's switch hooks, as an LBR event does, turns them
 * on under the hotplug lock. In a hotplug callback that would deadlock with a CPU
 * that waits to come or go, so another such event goes first.
 */
int pt_lbr_reserve(void)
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
	err = pt_lease_get(&pt_lbr_lease);
	perf_event_release_kernel(first);
	return err;
}

void pt_lbr_release(void)
{
	pt_lease_put(&pt_lbr_lease);
}
