/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded misbehaviour: which faults are selected, and when each strikes. */
#ifndef MODEL_FAULTS_H
#define MODEL_FAULTS_H

#include "profile.h"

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
	FAULT_NO_KERNEL,
	FAULT_FAST_MTC,
	FAULT_LONG_SKID,
	FAULT_LBR_MISS,
	/* It does these, but perf does not decode the result. */
	FAULT_CUT_CYC,
	FAULT_GUEST_TSC,
	/* It always does this, but here the size of a trace would depend on the host's speed. */
	FAULT_EVERY_MTC,
	/* This is no fault. It keeps the others to one kind of core. */
	FAULT_ATOMS_ONLY,
	NR_FAULTS
};

struct faults {
	GRand *random;
	unsigned int selection;	/* the one that @random was seeded for */
	u64 due[NR_FAULTS];	/* in bytes that the CPU has written */
};

extern _Atomic unsigned int faults_selected;
extern const char faults_usage[];

bool faults_select(const char *spec);
/* For the faults that take a chance at each opportunity. */
bool fault_strikes(struct cpu *cpu, enum fault fault);
/* For the errata that show only now and then, on a CPU that has them. */
bool erratum_strikes(struct cpu *cpu, enum trait erratum);
/* For the faults that come after some amount of trace. */
bool fault_is_due(struct cpu *cpu, enum fault fault);
/* From @low up to, but not including, @high. */
unsigned int fault_random(struct cpu *cpu, unsigned int low, unsigned int high);

#endif
