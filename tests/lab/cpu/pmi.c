// SPDX-License-Identifier: GPL-2.0
/* PT's PMI skids by some blocks, and one that is raised meanwhile merges with it. */
#include "cpu.h"

#define APIC_BASE		0xfee00000
#define APIC_ID			0x20
#define APIC_LVTPC		0x340
#define LVT_VECTOR_AND_MODE	BITS(10, 0)
#define LVT_MASKED		BIT(16)

#define GLOBAL_STATUS_TOPA	BIT(55)

/* Traced code writes tens of KiB in this many blocks. */
#define LONG_SKID_BLOCKS	100000

/* QEMU's APIC has no source for LVTPC, so the CPU sends itself a message to the same effect. */
void pmi_deliver(struct cpu *cpu, u64 status)
{
	u32 lvt, id, masked, message;

	cpu->pmu.global_status |= status;
	pmu_freeze_on_pmi(cpu);
	if (!physical_read(APIC_BASE + APIC_LVTPC, &lvt, sizeof(lvt)) || (lvt & LVT_MASKED) ||
	    !physical_read(APIC_BASE + APIC_ID, &id, sizeof(id)))
		return;
	masked = lvt | LVT_MASKED;
	message = lvt & LVT_VECTOR_AND_MODE;
	physical_write(APIC_BASE + APIC_LVTPC, &masked, sizeof(masked));
	physical_write(APIC_BASE | (id >> 24) << 12, &message, sizeof(message));
}

static void deliver_topa(struct cpu *cpu)
{
	cpu->pmi.countdown = 0;
	cpu->stats[STAT_PMIS]++;
	pmi_deliver(cpu, GLOBAL_STATUS_TOPA);
}

void pmi_raise_topa(struct cpu *cpu)
{
	/* The LBR freezes now, and so misses the branches of the skid. */
	pmu_freeze_on_pmi(cpu);
	if (cpu->pmi.countdown)
		return;
	if (fault_selected(cpu, FAULT_LONG_SKID))
		cpu->pmi.countdown = LONG_SKID_BLOCKS;
	else if (fault_strikes(cpu, FAULT_SKID))
		cpu->pmi.countdown = fault_random(cpu, 100, 4000);
	else
		cpu->pmi.countdown = fault_random(cpu, 1, 16);
}

void pmi_raise_stray(struct cpu *cpu, unsigned int delay)
{
	cpu->stats[STAT_STRAY_PMIS]++;
	if (!delay)
		deliver_topa(cpu);
	else if (!cpu->pmi.countdown)
		cpu->pmi.countdown = delay;
}

void pmi_trace_stopped(struct cpu *cpu)
{
	if (fault_strikes(cpu, FAULT_LATE_PMI))
		pmi_raise_stray(cpu, fault_random(cpu, 1, 1000));
}

void pmi_tick(struct cpu *cpu, bool halting)
{
	if (halting || cpu->pmi.countdown == 1)
		deliver_topa(cpu);
	else
		cpu->pmi.countdown--;
}
