// SPDX-License-Identifier: GPL-2.0
/*
 * Classifies instructions by opcode. This runs for all code that QEMU translates, and QEMU has
 * already found the length, so a full decoder would only slow the boot.
 */
#include "insn.h"

#define ESCAPE	0x0f00
#define REX_B	0x1
#define REX_R	0x4

struct opcode {
	unsigned int code;	/* with ESCAPE for the two-byte map */
	unsigned int reg, rm;	/* ModRM's fields, with their REX bits */
	size_t operand_size;	/* the bytes that follow the opcode */
	u8 modrm;
	bool rep;
};

static bool is_prefix(u8 byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

static struct opcode find_opcode(const u8 *bytes, size_t size)
{
	struct opcode op = {};
	size_t at = 0;
	u8 rex = 0;

	for (; at + 1 < size && is_prefix(bytes[at]); at++) {
		op.rep |= bytes[at] == 0xf3;
		rex = (bytes[at] & 0xf0) == 0x40 ? bytes[at] : 0;
	}
	op.code = bytes[at++];
	if (op.code == 0x0f && at < size)
		op.code = ESCAPE | bytes[at++];
	op.modrm = bytes[at];
	op.reg = (op.modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
	op.rm = (op.modrm & 7) | (rex & REX_B ? 8 : 0);
	op.operand_size = size - at;
	return op;
}

static enum special_kind special_kind(const struct opcode *op)
{
	switch (op->code) {
	case ESCAPE | 0x20:
		return op->reg == 4 ? SPECIAL_READ_CR4 : SPECIAL_NONE;
	case ESCAPE | 0x22:
		if (op->reg == 0)
			return SPECIAL_WRITE_CR0;
		return op->reg == 4 ? SPECIAL_WRITE_CR4 : SPECIAL_NONE;
	case ESCAPE | 0x30:
		return SPECIAL_WRMSR;
	case ESCAPE | 0x31:
		return SPECIAL_RDTSC;
	case ESCAPE | 0x32:
		return SPECIAL_RDMSR;
	case ESCAPE | 0x33:
		return SPECIAL_RDPMC;
	case ESCAPE | 0xa2:
		return SPECIAL_CPUID;
	case ESCAPE | 0xae:
		return op->rep && (op->reg & 7) == 4 ? SPECIAL_PTWRITE : SPECIAL_NONE;
	default:
		return SPECIAL_NONE;
	}
}

struct special insn_special(const u8 *bytes, size_t size, size_t offset)
{
	struct opcode op = find_opcode(bytes, size);

	return (struct special){
		.offset = offset, .kind = special_kind(&op), .size = size, .reg = op.rm,
	};
}

static enum ending ending(const struct opcode *op)
{
	static const u8 group5[8] = {
		[2] = END_INDIRECT_CALL, [3] = END_FAR, [4] = END_INDIRECT_JUMP, [5] = END_FAR,
	};

	switch (op->code) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:	/* LOOP and JRCXZ */
	case (ESCAPE | 0x80) ... (ESCAPE | 0x8f):
		return END_CONDITIONAL;
	case 0xe8:
		return END_CALL;
	case 0xe9:
	case 0xeb:
		return END_JUMP;
	case 0xc2:
	case 0xc3:
		return END_RETURN;
	case 0xff:
		return group5[op->reg & 7];
	case 0x9a:		/* far CALL, RET and JMP; IRET */
	case 0xca:
	case 0xcb:
	case 0xcf:
	case 0xea:
	case ESCAPE | 0x05:	/* SYSCALL, SYSRET, SYSENTER, SYSEXIT */
	case ESCAPE | 0x07:
	case ESCAPE | 0x34:
	case ESCAPE | 0x35:
		return END_FAR;
	case INSN_INT3:
	case 0xcd:
		return END_SOFTWARE_INTERRUPT;
	case 0xf4:
		return END_HALT;
	case ESCAPE | 0x01:	/* MWAIT */
		return op->modrm == 0xc9 ? END_HALT : END_PLAIN;
	case ESCAPE | 0x22:
		return op->reg == 3 ? END_WRITE_CR3 : END_PLAIN;
	default:
		return END_PLAIN;
	}
}

/*
 * A plugin reads the bytes after QEMU has translated them. If the kernel has patched an INT3 in
 * between, its one byte is now the start of a longer instruction: a NOP, a call or a jump.
 */
static bool was_int3(const u8 *bytes, size_t size)
{
	static const u8 openings[] = { 0x0f, 0x2e, 0x66, 0xe8, 0xe9, 0xeb };

	return size == 1 && memchr(openings, bytes[0], sizeof(openings));
}

struct block insn_block(const u8 *last, size_t size, size_t offset, size_t instructions)
{
	struct opcode op = find_opcode(last, size);
	struct block block = {
		.last_offset = offset,
		.last_size = size,
		.ending = was_int3(last, size) ? END_SOFTWARE_INTERRUPT : ending(&op),
		.instructions = instructions,
	};

	if (op.operand_size == sizeof(block.displacement))
		memcpy(&block.displacement, last + size - op.operand_size, op.operand_size);
	else if (op.operand_size == 1)
		block.displacement = op.modrm < 0x80 ? op.modrm : op.modrm - 0x100;
	return block;
}
