/* SPDX-License-Identifier: GPL-2.0 */
/* What translation notes about instructions. Both descriptions fit in a pointer. */
#ifndef MODEL_INSN_H
#define MODEL_INSN_H

#include "base.h"

#define INSN_MAX 15
#define INSN_INT3 0xcc
#define INSN_PAUSE "\xf3\x90"

/* A block's last instruction. */
enum ending {
	END_PLAIN,
	END_HALT,
	END_WRITE_CR3,
	END_SOFTWARE_INTERRUPT,
	END_CONDITIONAL,
	END_JUMP,
	END_CALL,
	END_INDIRECT_JUMP,
	END_INDIRECT_CALL,
	END_RETURN,
	END_FAR,
};

struct block {
	int32_t displacement;	/* of a direct branch */
	u32 last_offset : 13;
	u32 last_size : 4;
	u32 ending : 4;
	u32 instructions : 11;
};

/* An instruction whose effect the model changes, or has to see. */
enum special_kind {
	SPECIAL_NONE,
	SPECIAL_CPUID,
	SPECIAL_RDMSR,
	SPECIAL_WRMSR,
	SPECIAL_RDTSC,
	SPECIAL_RDPMC,
	SPECIAL_PTWRITE,
	SPECIAL_WRITE_CR0,
	SPECIAL_READ_CR4,
	SPECIAL_WRITE_CR4,
};

struct special {
	u32 offset;	/* in its block */
	u8 kind;
	u8 size;
	u8 reg;		/* the general register of a move to or from a control register */
};

/* @bytes is padded with zeros to INSN_MAX + 1. */
struct special insn_special(const u8 *bytes, size_t size, size_t offset);
struct block insn_block(const u8 *last, size_t size, size_t offset, size_t instructions);

#endif
