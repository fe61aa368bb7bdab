/* SPDX-License-Identifier: GPL-2.0 */
/* What the model needs of QEMU. Each call is about the CPU whose thread makes it. */
#ifndef MODEL_QEMU_H
#define MODEL_QEMU_H

#include "base.h"

/* The general registers come first, in the order of their encodings. */
enum reg {
	RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
	RIP, RFLAGS, CS, SS, FS_BASE, GS_BASE, CR0, CR3, CR4,
	NR_REGS
};

/* RIP is exact only at the start of a block and after an interrupt. */
u64 reg_read(enum reg reg);
void reg_write(enum reg reg, u64 value);
/* The way to write RIP. Only for the start of a block. */
G_NORETURN void qemu_jump(u64 ip);

bool physical_read(u64 address, void *data, size_t size);
bool physical_write(u64 address, const void *data, size_t size);
bool virtual_read(u64 address, void *data, size_t size);
bool virtual_write(u64 address, const void *data, size_t size);

/* Whether flow_block() is called as each block starts. */
void qemu_report_blocks(const struct cpu *cpu, bool on);
/* Whether a block has come to its last instruction since the previous call. */
bool qemu_take_block_end(const struct cpu *cpu);

#endif
