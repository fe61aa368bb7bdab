/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the blocks that QEMU runs into the branches and interrupts that a core retires. */
#ifndef MODEL_FLOW_H
#define MODEL_FLOW_H

#include "insn.h"

#define UNKNOWN_IP (~0ULL)

struct flow {
	bool following;		/* blocks are being reported */
	bool in_block;		/* @block and @start describe the one that is running */
	bool far_branch;	/* one is under way, from code that may not have been followed */
	bool exception;		/* the next interrupt delivers one */
	struct block block;
	u64 start;
	u32 cs;			/* kept up to date only while PT or the LBR is on */
	u32 blocks;
};

struct branch {
	enum ending kind;	/* END_FAR for an interrupt */
	u64 from, to;
	u64 next;		/* the address after the instruction */
	bool taken;
	bool interrupt;
	bool from_user;
};

/* What the CPU pushes for an interrupt in long mode. */
struct frame {
	u64 rip, cs, rflags, rsp, ss;
};

static inline bool flow_in_user(const struct flow *flow)
{
	return flow->cs & 3;
}

bool flow_read_frame(struct frame *frame);
void flow_write_frame(const struct frame *frame);
void flow_update(struct cpu *cpu);
void flow_block(struct cpu *cpu, struct block block);
void flow_far_branch(struct cpu *cpu);
void flow_exception(struct cpu *cpu);
void flow_interrupt(struct cpu *cpu, u64 from, u64 to);

#endif
