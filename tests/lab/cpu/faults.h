/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded misbehaviour: which faults are selected, and when each strikes. */
#ifndef MODEL_FAULTS_H
#define MODEL_FAULTS_H

#include "profile.h"

/* In a SPEC, FAULT_LATE_PMI is "late-pmi", and so on. */
enum fault {
	FAULT_SKID,		/* one PMI in 4 is 100 to 4,000 blocks late */
	FAULT_LATE_PMI,		/* one stop in 8 is followed by a PMI, up to 1,000 blocks later */
	FAULT_NMI,		/* one RTIT access in 32 is followed at once by a PMI */
	FAULT_OVERFLOW,		/* every 24 to 96 KiB, 16 to 512 branches give way to an OVF */
	FAULT_ERROR,		/* every 48 to 144 KiB, Error ends the trace, and a PMI follows */
	FAULT_LOSE_MSRS,	/* going offline or a suspend resets the RTIT and LBR MSRs */

	/* Silicon does not do these, and no driver can make up for them. "all" leaves them out. */
	FAULT_CORRUPT,		/* every 128 to 1,024 bytes, one is changed */
	FAULT_DROP,		/* every 128 to 1,024 bytes, up to 64 vanish without an OVF */
	FAULT_NO_KERNEL,	/* the OS bit of RTIT_CTL has no effect */
	FAULT_FAST_MTC,		/* MTC payloads count twice as fast as they should */
	FAULT_LONG_SKID,	/* every PMI is 100,000 blocks late */
	FAULT_LBR_MISS,		/* the LBR's call stack misses one call in 4 */

	/* Silicon does these. "all" leaves them out, because perf does not decode the result. */
	FAULT_CUT_CYC,		/* with FAULT_OVERFLOW, each OVF cuts a CYC short, as by SKD007 */
	FAULT_GUEST_TSC,	/* a PSB+ in traced code has a TSC of another scale, as in a VM */

	/*
	 * Every MTC is sent, also while code runs that is not traced. Silicon always does this, but
	 * here the size of a trace would depend on the host's speed, so "all" leaves it out.
	 */
	FAULT_EVERY_MTC,
	/* This is no fault. It keeps the others to the E-cores of a hybrid. */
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
