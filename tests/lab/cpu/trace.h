/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which packets each event generates. */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include "flow.h"

#define RETURN_STACK_DEPTH 64

struct trace {
	bool starting;		/* TraceEn was set by the instruction that is retiring */
	bool context_en, filter_en, packet_en;
	bool code32;		/* the mode that the decoder was last told */
	unsigned int overflow;	/* how many more branches are lost */
	/* For return compression: a ring of the calls that the decoder has seen. */
	u64 returns[RETURN_STACK_DEPTH];
	unsigned int top, depth;
};

bool trace_needs_blocks(const struct cpu *cpu);
void trace_start(struct cpu *cpu, u64 ip);
void trace_stop(struct cpu *cpu, u64 ip);
void trace_branch(struct cpu *cpu, const struct branch *branch);
void trace_cr3(struct cpu *cpu, u64 next_ip);
void trace_ptwrite(struct cpu *cpu, u64 ip, u64 payload, size_t size);

#endif
