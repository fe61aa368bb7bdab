// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <asm/cpufeature.h>

#include "compat/compat.h"
#include "hw/lbr.h"

#define LBR_CPUID_LEAF		0x1c
#define LBR_CPUID_NEEDED	GENMASK(2, 0)	/* EBX: CPL filter, type filter, call stack */
#define LBR_CTL_USR		BIT(2)
#define LBR_CTL_CALLS_RETURNS	GENMASK(21, 19)	/* near: relative call, indirect call, return */
#define LBR_USER_CALL_STACK	(ARCH_LBR_CTL_LBREN | ARCH_LBR_CTL_STACK | LBR_CTL_USR | \
				 LBR_CTL_CALLS_RETURNS)

/**
 * struct pt_lbr - one CPU's LBR
 * @depth: how many entries it has, or 0 while it is not ours
 * @live: it is recording the current thread's stack
 *
 * Only its own CPU touches it. An NMI may read @live, and then the entries.
 */
struct pt_lbr {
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

/* Return: whether perf, or anyone else, has the LBR recording. */
bool pt_lbr_in_use(void)
{
	u64 ctl;

	rdmsrq(MSR_ARCH_LBR_CTL, ctl);
	return ctl & ARCH_LBR_CTL_LBREN;
}

/*
 * perf sets FREEZE_LBRS_ON_PMI whenever it starts the LBR, and leaves it set. Each ToPA PMI
 * would then hide the calls and returns of its skid, after which the stack is wrong for good.
 */
static void pt_lbr_never_freeze(void)
{
	unsigned long flags;
	u64 debugctl;

	local_irq_save(flags);
	rdmsrq(MSR_IA32_DEBUGCTLMSR, debugctl);
	if (debugctl & DEBUGCTLMSR_FREEZE_LBRS_ON_PMI) {
		wrmsrq(MSR_IA32_DEBUGCTLMSR, debugctl & ~DEBUGCTLMSR_FREEZE_LBRS_ON_PMI);
		wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, GLOBAL_STATUS_LBRS_FROZEN);
	}
	local_irq_restore(flags);
}

void pt_lbr_take(void)
{
	u64 depth;

	pt_lbr_never_freeze();
	rdmsrq(MSR_ARCH_LBR_DEPTH, depth);
	this_cpu_write(pt_lbr.depth, depth);
}

/* Clears the entries too, or they would show a traced thread's callers to the LBR's next user. */
void pt_lbr_give_back(void)
{
	unsigned int depth = this_cpu_xchg(pt_lbr.depth, 0);

	if (pt_lbr_live())
		pt_lbr_stop();
	if (depth)
		wrmsrq(MSR_ARCH_LBR_DEPTH, depth);
}
