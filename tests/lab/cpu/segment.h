/* SPDX-License-Identifier: GPL-2.0 */
/* Linear and effective IPs, which differ in a code segment that has a base. */
#ifndef MODEL_SEGMENT_H
#define MODEL_SEGMENT_H

#include "base.h"

/* Plugins cannot read descriptors, so CS.L is known by the selector. */
bool segment_is_32_bit(u32 cs);

/* The block that is starting has just been translated, at this linear address. */
void segment_learn(u64 linear);

/* These give the IP that this core tells, as a block starts and as an interrupt has come. */
u64 segment_block_ip(const struct cpu *cpu, u64 effective);
u64 segment_interrupted_ip(const struct cpu *cpu, u64 linear);

#endif
