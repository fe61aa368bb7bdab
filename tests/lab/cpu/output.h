/* SPDX-License-Identifier: GPL-2.0 */
/* Takes packet bytes to the guest's memory. */
#ifndef MODEL_OUTPUT_H
#define MODEL_OUTPUT_H

#include "topa.h"

/* Bytes wait inside the CPU until there are this many, or TraceEn is cleared. */
#define OUTPUT_BURST 64

struct output {
	bool open;		/* the position below is ahead of the MSRs */
	bool interrupted;	/* this pass through the region has had its PMI */
	u8 pending[OUTPUT_BURST + sizeof(u64)];
	size_t nr_pending;
	struct region region;
	u64 offset;
	struct topa topa;
};

void output_open(struct cpu *cpu);
void output_put(struct cpu *cpu, u64 bytes, size_t size);
/* Writes out what is pending, then sets these bits of RTIT_STATUS, which clears TriggerEn. */
void output_halt(struct cpu *cpu, u64 status);
void output_close(struct cpu *cpu);

#endif
