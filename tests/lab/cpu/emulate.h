/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions that QEMU runs differently from a CPU with PT, or not at all. */
#ifndef MODEL_EMULATE_H
#define MODEL_EMULATE_H

#include "flow.h"

/* The special instruction that is under way. */
struct emulation {
	struct special insn;
	void (*after)(struct cpu *cpu);			/* if it completes */
	void (*on_fault)(struct cpu *cpu, u64 ip);	/* if not */
	bool undoing;		/* its #UD has been delivered, and is to be taken back */
	struct frame resume;	/* the state after it */
	u64 value;
	u32 subleaf;
	unsigned int clock_samples, clock_reads;
};

void emulate_before(struct cpu *cpu, struct special insn);
void emulate_after(struct cpu *cpu);
/* Returns the address at which the interrupt is to appear, if it is not being undone. */
u64 emulate_interrupt(struct cpu *cpu, u64 from);
/* Leaves the #UD handler before its first instruction. */
G_NORETURN void emulate_undo_fault(struct cpu *cpu);
/* At the start of a block that ends in INT3: starts it afresh if memory holds another byte. */
void emulate_refetch(struct block block);

#endif
