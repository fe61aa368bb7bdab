// SPDX-License-Identifier: GPL-2.0
/*
 * Architectural performance monitoring, and the odd MSR that a PT driver reads. Cycle events count
 * TSC ticks at any privilege level, which costs nothing while code runs. No other event counts.
 */
#include "clock.h"
#include "cpu.h"

#define MSR_FEATURE_CONTROL	0x03a
#define MSR_PMC0		0x0c1
#define MSR_PLATFORM_INFO	0x0ce
#define MSR_ARCH_CAPABILITIES	0x10a
#define MSR_PERFEVTSEL0		0x186
#define MSR_DEBUGCTL		0x1d9
#define MSR_FIXED_CTR0		0x309
#define MSR_FIXED_CTR_CTRL	0x38d
#define MSR_GLOBAL_STATUS	0x38e
#define MSR_GLOBAL_CTRL		0x38f
#define MSR_GLOBAL_STATUS_RESET	0x390
#define MSR_VMX_MISC		0x485
#define MSR_V6_GP0_CTR		0x1900
#define MSR_V6_FX0_CTR		0x1980
#define V6_STEP			4

#define COUNTER_MASK		BITS(47, 0)
#define SELECT_EVENT		BITS(7, 0)
#define SELECT_INT		BIT(20)
#define SELECT_EN		BIT(22)
#define EVENT_CYCLES		0x3c
#define FIXED_EN		0x3
#define FIXED_PMI		0x8
#define DEBUGCTL_FREEZE_LBRS	BIT(11)
#define RDPMC_FIXED		BIT(30)
/* RDCL_NO and IBRS_ALL */
#define ARCH_CAPABILITIES_EIBRS	0x3
/* Locked, with VMX allowed outside SMX. */
#define FEATURE_CONTROL_VMX	0x5

static u64 fixed_control(const struct pmu *pmu, int counter)
{
	return pmu->fixed_ctrl >> 4 * (counter - PMU_FIRST_FIXED);
}

static bool interrupts(const struct pmu *pmu, int counter)
{
	if (counter >= PMU_FIRST_FIXED)
		return fixed_control(pmu, counter) & FIXED_PMI;
	return pmu->select[counter] & SELECT_INT;
}

static u64 running_counters(const struct cpu *cpu)
{
	const struct pmu *pmu = &cpu->pmu;
	u64 running = 0;

	for (u32 i = 0; i < cpu->profile->counters; i++) {
		if ((pmu->select[i] & (SELECT_EN | SELECT_EVENT)) == (SELECT_EN | EVENT_CYCLES))
			running |= BIT(i);
	}
	/* Core cycles and reference cycles. */
	for (int i = PMU_FIRST_FIXED + 1; i <= PMU_FIRST_FIXED + 2; i++) {
		if (fixed_control(pmu, i) & FIXED_EN)
			running |= BIT(i);
	}
	return running & pmu->global_ctrl;
}

void pmu_poll(struct cpu *cpu)
{
	struct pmu *pmu = &cpu->pmu;
	u64 now = clock_host(), elapsed = now - pmu->updated;
	bool interrupt = false;

	pmu->updated = now;
	for (u64 left = pmu->running; left; left &= left - 1) {
		int i = __builtin_ctzll(left);

		pmu->count[i] += elapsed;
		if (pmu->count[i] > COUNTER_MASK) {
			pmu->count[i] &= COUNTER_MASK;
			pmu->global_status |= BIT(i);
			interrupt |= interrupts(pmu, i);
		}
	}
	if (interrupt) {
		cpu->stats[STAT_COUNTER_PMIS]++;
		pmi_deliver(cpu, 0);
	}
}

void pmu_freeze_on_pmi(struct cpu *cpu)
{
	if (cpu->profile->arch_lbr && (cpu->pmu.debugctl & DEBUGCTL_FREEZE_LBRS))
		cpu->pmu.global_status |= GLOBAL_STATUS_LBR_FROZEN;
}

/* Version 6 gives the counters and their controls a second address, at which writes are whole. */
static u32 without_alias(const struct cpu *cpu, u32 msr)
{
	u32 counter = (msr - MSR_V6_GP0_CTR) / V6_STEP, fixed = (msr - MSR_V6_FX0_CTR) / V6_STEP;

	if (cpu->profile->pmu_version < 6)
		return msr;
	if (counter < cpu->profile->counters && msr % V6_STEP < 2)
		return (msr % V6_STEP ? MSR_PERFEVTSEL0 : MSR_PMC0) + counter;
	if (fixed < cpu->profile->fixed_counters && msr % V6_STEP == 0)
		return MSR_FIXED_CTR0 + fixed;
	return msr;
}

static u64 *find_register(struct cpu *cpu, u32 msr)
{
	struct pmu *pmu = &cpu->pmu;

	msr = without_alias(cpu, msr);
	if (msr - MSR_PMC0 < cpu->profile->counters)
		return &pmu->count[msr - MSR_PMC0];
	if (msr - MSR_PERFEVTSEL0 < cpu->profile->counters)
		return &pmu->select[msr - MSR_PERFEVTSEL0];
	if (msr - MSR_FIXED_CTR0 < cpu->profile->fixed_counters)
		return &pmu->count[PMU_FIRST_FIXED + msr - MSR_FIXED_CTR0];
	switch (msr) {
	case MSR_DEBUGCTL:
		return &pmu->debugctl;
	case MSR_FIXED_CTR_CTRL:
		return &pmu->fixed_ctrl;
	case MSR_GLOBAL_STATUS:
	case MSR_GLOBAL_STATUS_RESET:
		return &pmu->global_status;
	case MSR_GLOBAL_CTRL:
		return &pmu->global_ctrl;
	default:
		return NULL;
	}
}

enum msr_result pmu_read(struct cpu *cpu, u32 msr, u64 *value)
{
	const u64 *reg = find_register(cpu, msr);

	if (reg) {
		pmu_poll(cpu);
		*value = msr == MSR_GLOBAL_STATUS_RESET ? 0 : *reg;
	} else if (msr == MSR_PLATFORM_INFO) {
		*value = BUS_RATIO << 8;
	} else if (msr == MSR_FEATURE_CONTROL && has_trait(cpu->profile, NO_VMX_TRACE)) {
		*value = FEATURE_CONTROL_VMX;
	} else if (msr == MSR_ARCH_CAPABILITIES && has_trait(cpu->profile, EIBRS)) {
		*value = ARCH_CAPABILITIES_EIBRS;
	} else if (msr == MSR_VMX_MISC) {
		*value = 0;	/* bit 14 would allow PT in VMX operation */
	} else {
		return MSR_UNKNOWN;
	}
	return MSR_DONE;
}

enum msr_result pmu_write(struct cpu *cpu, u32 msr, u64 value)
{
	struct pmu *pmu = &cpu->pmu;
	u64 *reg = find_register(cpu, msr);

	if (!reg)
		return MSR_UNKNOWN;
	if (msr == MSR_GLOBAL_STATUS)
		return MSR_FAULT;
	if (!machine.pmu_probed && msr != MSR_DEBUGCTL)
		machine.pmu_probed = true;
	pmu_poll(cpu);
	if (msr == MSR_GLOBAL_STATUS_RESET)
		*reg &= ~value;
	else if (msr - MSR_PMC0 < cpu->profile->counters)
		*reg = (int32_t)value & COUNTER_MASK;
	else if (reg >= pmu->count && reg < pmu->count + PMU_COUNTERS)
		*reg = value & COUNTER_MASK;
	else
		*reg = value;
	pmu->running = running_counters(cpu);
	return MSR_DONE;
}

u64 pmu_rdpmc(struct cpu *cpu, u32 selector)
{
	u32 counter = (selector & 0xff) + (selector & RDPMC_FIXED ? PMU_FIRST_FIXED : 0);

	pmu_poll(cpu);
	return counter < PMU_COUNTERS ? cpu->pmu.count[counter] : 0;
}
