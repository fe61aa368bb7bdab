// SPDX-License-Identifier: GPL-2.0
/* Under Linux only a segment of the LDT can have a base. The model knows one such at a time. */
#include "segment.h"
#include "cpu.h"

#define LINUX_USER32_CS	0x23
#define SELECTOR_LDT	BIT(2)

static _Atomic u64 base;

bool segment_is_32_bit(u32 cs)
{
	return cs == LINUX_USER32_CS || (cs & SELECTOR_LDT);
}

void segment_learn(u64 linear)
{
	if (reg_read(CS) & SELECTOR_LDT)
		base = linear - reg_read(RIP);
}

u64 segment_block_ip(const struct cpu *cpu, u64 effective)
{
	if (!base || !(cpu->profile->pt & PT_LIP) || !(reg_read(CS) & SELECTOR_LDT))
		return effective;
	return effective + base;
}

u64 segment_interrupted_ip(const struct cpu *cpu, u64 linear)
{
	struct frame frame;

	if (!base || (cpu->profile->pt & PT_LIP) || !flow_read_frame(&frame) ||
	    !(frame.cs & SELECTOR_LDT))
		return linear;
	return frame.rip;
}
