/* SPDX-License-Identifier: GPL-2.0 */
/* The performance monitoring interrupt, which PT shares with the core counters. */
#ifndef MODEL_PMI_H
#define MODEL_PMI_H

#include "base.h"

struct pmi {
	unsigned int countdown;	/* blocks until PT's PMI arrives; 0 if none is on its way */
};

/* Sets these bits of GLOBAL_STATUS, and interrupts unless LVTPC is masked. */
void pmi_deliver(struct cpu *cpu, u64 status);
void pmi_raise_topa(struct cpu *cpu);
/* A ToPA PMI that no region asked for. */
void pmi_raise_stray(struct cpu *cpu, unsigned int delay);
void pmi_trace_stopped(struct cpu *cpu);
void pmi_tick(struct cpu *cpu, bool halting);

#endif
