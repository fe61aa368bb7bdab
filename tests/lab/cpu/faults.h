/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded misbehaviour: which faults are selected, and when each strikes. */
#ifndef MODEL_FAULTS_H
#define MODEL_FAULTS_H

#include "base.h"

enum fault {
	FAULT_SKID,
	FAULT_LATE_PMI,
	FAULT_NMI,
	FAULT_OVERFLOW,
	FAULT_ERROR,
	FAULT_LOSE_MSRS,
	/* Silicon does not do these, so "all" leaves them out. */
	FAULT_CORRUPT,
	FAULT_DROP,
	/* It does these, but perf does not decode the result. */
	FAULT_CUT_CYC,
	FAULT_GUEST_TSC,
	NR_FAULTS
};

struct faults {
	GRand *random;
	unsigned int selection;	/* the one that @random was seeded for */
	u64 due[NR_FAULTS];	/* in bytes that the CPU has written */
};

extern _Atomic unsigned int faults_selected;
extern const char faults_usage[];

static inline bool fault_selected(enum fault fault)
{
	return faults_selected & BIT(fault);
}

bool faults_select(const char *spec);
/* For the faults that take a chance at each opportunity. */
bool fault_strikes(struct cpu *cpu, enum fault fault);
/* For the faults that come after some amount of trace. */
bool fault_is_due(struct cpu *cpu, enum fault fault);
/* From @low up to, but not including, @high. */
unsigned int fault_random(struct cpu *cpu, unsigned int low, unsigned int high);

#endif
