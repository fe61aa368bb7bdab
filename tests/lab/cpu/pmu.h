/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the core PMU as Linux needs to serve PMIs and to sample. */
#ifndef MODEL_PMU_H
#define MODEL_PMU_H

#include "base.h"

/* Counters are numbered by their bit in GLOBAL_CTRL. */
#define PMU_FIRST_FIXED		32
#define PMU_COUNTERS		36

#define GLOBAL_STATUS_LBR_FROZEN BIT(58)

struct pmu {
	u64 global_ctrl, global_status, fixed_ctrl, debugctl;
	u64 select[PMU_FIRST_FIXED];
	u64 count[PMU_COUNTERS];
	u64 running;		/* the counters that advance */
	u64 updated;		/* when they last did */
};

enum msr_result pmu_read(struct cpu *cpu, u32 msr, u64 *value);
enum msr_result pmu_write(struct cpu *cpu, u32 msr, u64 value);
u64 pmu_rdpmc(struct cpu *cpu, u32 selector);
/* Brings the counters up to date, and raises the PMI of those that overflow. */
void pmu_poll(struct cpu *cpu);
void pmu_freeze_on_pmi(struct cpu *cpu);

#endif
