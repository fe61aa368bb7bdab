// SPDX-License-Identifier: GPL-2.0
/* The only file that speaks to the disassembler. */
#include "symbols/code.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/unwind.h"
#include "util/array.h"

/* A table that gives a function more than this size is taken to be damaged. */
#define MAX_FUNCTION_SIZE (64 << 20)
/* Go keeps the current goroutine in R14, and the limit of its stack at this offset. */
#define GO_STACK_GUARD 16

/* Widen @bounds by what one table says, if that holds @address. */
static void add_claim(struct bounds *bounds, uint64_t address, uint64_t start, uint64_t size)
{
	uint64_t end = MAX(bounds->start + bounds->size, start + size);

	if (start > address || address - start >= size || size > MAX_FUNCTION_SIZE)
		return;
	bounds->start = bounds->size ? MIN(bounds->start, start) : start;
	bounds->size = end - bounds->start;
	bounds->inner_start = MAX(bounds->inner_start, start);
}

static void add_plt(const struct binary *binary, uint64_t address, struct bounds *bounds)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (binary_section_header(binary, names[i], &header) &&
		    address - header.sh_addr < header.sh_size) {
			add_claim(bounds, address, header.sh_addr, header.sh_size);
			bounds->is_plt = true;
		}
	}
}

/* Unwind tables may end before the symbol does, as in glibc's setcontext(), or span several. */
bool code_find_bounds(struct binary *binary, uint64_t address, struct bounds *bounds)
{
	uint64_t offset = binary_offset_of(binary, address, PF_X), start, size;
	const struct symbol *symbol = symbol_table_at(binary_symbols(binary), offset);
	const struct symbol *go = symbol_table_at(&binary->go_table, offset);

	*bounds = (struct bounds){ .go = go };
	if (!offset)
		return false;
	if (go)
		add_claim(bounds, address, address - (offset - go->address), go->size);
	if (unwind_find_function(binary, address, &start, &size))
		add_claim(bounds, address, start, size);
	if (!go && (!symbol || symbol->size_is_guessed))
		add_plt(binary, address, bounds);
	if (symbol && (!symbol->size_is_guessed || !bounds->size))
		add_claim(bounds, address, address - (offset - symbol->address), symbol->size);
	return address - bounds->start < bounds->size;
}

void code_read(struct binary *binary, const struct bounds *bounds, struct code *code)
{
	uint64_t offset = binary_offset_of(binary, bounds->start, PF_X);
	ssize_t size = 0;

	*code = (struct code){ .binary = binary, .start = bounds->start, .go = bounds->go };
	if (offset) {
		code->bytes = xmalloc(bounds->size);
		size = pread(binary->fd, code->bytes, bounds->size, offset);
	}
	code->size = MAX(size, 0);
}

bool code_read_function(struct binary *binary, uint64_t address, struct code *code)
{
	struct bounds bounds;

	*code = (struct code){ .binary = binary };
	if (code_find_bounds(binary, address, &bounds))
		code_read(binary, &bounds, code);
	if (code_holds(code, address))
		return true;
	code_free(code);
	return false;
}

void code_free(struct code *code)
{
	free(code->bytes);
	code->bytes = NULL;
	code->size = 0;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_STOP;
	default:
		if (decoded->meta.category == ZYDIS_CATEGORY_RET)
			return FLOW_RETURN;
		return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
	}
}

#define MAP_PLAIN ZYDIS_OPCODE_MAP_DEFAULT
#define MAP_0F ZYDIS_OPCODE_MAP_0F
/* Some opcodes take three bits of ModRM too. A mask has a bit for each listed value of those. */
#define ALL 0xff

/*
 * The opcodes that arch/x86/kernel/uprobes.c steps over or imitates rightly, in every
 * kernel from 6.1 to 7.3. These are left out on purpose:
 *
 *  - VEX and EVEX. The kernel reads their opcodes as legacy ones, and takes VPOR for a jump.
 *  - Calls. The kernel pushes the return address itself, which the trace and the LBR miss,
 *    and which older kernels leave off a shadow stack.
 *  - What a single step disturbs: PUSHF, POPF, string instructions, segment loads, TSX.
 *  - What enters the kernel or needs privilege.
 */
static const struct opcodes {
	unsigned char map, first, last, variants;
} listed_opcodes[] = {
	{ MAP_PLAIN, 0x00, 0x3d, ALL },	 /* ADD to CMP */
	{ MAP_PLAIN, 0x50, 0x5f, ALL },	 /* PUSH, POP */
	{ MAP_PLAIN, 0x63, 0x6b, ALL },	 /* MOVSXD, PUSH, IMUL */
	{ MAP_PLAIN, 0x70, 0x8b, ALL },	 /* Jcc, arithmetic, TEST, XCHG, MOV */
	{ MAP_PLAIN, 0x8d, 0x8d, ALL },	 /* LEA */
	{ MAP_PLAIN, 0x91, 0x99, ALL },	 /* XCHG, sign extension */
	{ MAP_PLAIN, 0xa8, 0xa9, ALL },	 /* TEST */
	{ MAP_PLAIN, 0xb0, 0xc3, ALL },	 /* MOV, shifts, RET */
	{ MAP_PLAIN, 0xc6, 0xc7, 0x01 }, /* MOV */
	{ MAP_PLAIN, 0xc9, 0xc9, ALL },	 /* LEAVE */
	{ MAP_PLAIN, 0xd0, 0xd3, ALL },	 /* shifts */
	{ MAP_PLAIN, 0xd8, 0xdf, ALL },	 /* x87 */
	{ MAP_PLAIN, 0xe9, 0xe9, ALL },	 /* JMP */
	{ MAP_PLAIN, 0xeb, 0xeb, ALL },	 /* JMP */
	{ MAP_PLAIN, 0xf6, 0xf7, ALL },	 /* TEST, NOT, NEG, MUL, DIV */
	{ MAP_PLAIN, 0xfe, 0xff, 0x53 }, /* INC, DEC, JMP, PUSH */
	{ MAP_0F, 0x10, 0x18, ALL },	 /* SSE moves, PREFETCH */
	{ MAP_0F, 0x28, 0x2f, ALL },	 /* SSE moves, conversions and comparisons */
	{ MAP_0F, 0x31, 0x31, ALL },	 /* RDTSC */
	{ MAP_0F, 0x40, 0x76, ALL },	 /* CMOVcc, SSE */
	{ MAP_0F, 0x7c, 0x9f, ALL },	 /* SSE, Jcc, SETcc */
	{ MAP_0F, 0xa3, 0xa5, ALL },	 /* BT, SHLD */
	{ MAP_0F, 0xab, 0xad, ALL },	 /* BTS, SHRD */
	{ MAP_0F, 0xaf, 0xaf, ALL },	 /* IMUL */
	{ MAP_0F, 0xb6, 0xb8, ALL },	 /* MOVZX, POPCNT */
	{ MAP_0F, 0xba, 0xc6, ALL },	 /* bit tests and scans, MOVSX, XADD, SSE */
	{ MAP_0F, 0xc8, 0xfe, ALL },	 /* BSWAP, SSE */
	{ ZYDIS_OPCODE_MAP_0F38, 0x00, 0x41, ALL }, /* SSSE3, SSE4 */
	{ ZYDIS_OPCODE_MAP_0F38, 0xf0, 0xf1, ALL }, /* MOVBE, CRC32 */
	{ ZYDIS_OPCODE_MAP_0F3A, 0x08, 0x63, ALL }, /* SSSE3, SSE4 */
};

/* The kernel refuses LOCK, four of the segments, and a branch with an operand size. */
static bool is_listed_prefix(unsigned char prefix, enum flow flow)
{
	bool is_rex = (prefix & 0xf0) == 0x40;

	if (is_rex || prefix == 0xf2 || prefix == 0xf3)
		return true;
	return flow == FLOW_NEXT && (prefix == 0x64 || prefix == 0x65 || prefix == 0x66);
}

static bool is_listed(const ZydisDecodedInstruction *decoded, enum flow flow)
{
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	for (size_t i = 0; i < decoded->raw.prefix_count; i++)
		if (!is_listed_prefix(decoded->raw.prefixes[i].value, flow))
			return false;
	/* Since Linux 6.18 a probe on a longer NOP may become a call, which writes to the stack. */
	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		return decoded->length == 1;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		return true;
	for (const struct opcodes *row = listed_opcodes;
	     row < listed_opcodes + ARRAY_SIZE(listed_opcodes); row++)
		if (row->map == decoded->opcode_map && row->first <= decoded->opcode &&
		    decoded->opcode <= row->last)
			return row->variants & (1U << decoded->raw.modrm.reg);
	return false;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister widest)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       widest;
}

static bool is_argument(const ZydisDecodedOperand *operand)
{
	static const ZydisRegister arguments[] = { ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
						   ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
						   ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9 };

	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		if (is_register(operand, arguments[i]))
			return true;
	return false;
}

static void describe_operands(const ZydisDecodedInstruction *decoded,
			      const ZydisDecodedOperand *operands, struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &operands[1];

	for (const ZydisDecodedOperand *operand = operands;
	     operand < operands + decoded->operand_count; operand++) {
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
			instruction->changes_sp |= is_register(operand, ZYDIS_REGISTER_RSP);
			instruction->changes_argument |= is_argument(operand);
		}
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->mem.base == ZYDIS_REGISTER_RIP)
			instruction->memory = instruction->next + operand->mem.disp.value;
		instruction->checks_go_stack |= decoded->mnemonic == ZYDIS_MNEMONIC_CMP &&
						operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
						operand->mem.base == ZYDIS_REGISTER_R14 &&
						operand->mem.disp.value == GO_STACK_GUARD;
	}
	if (decoded->raw.imm[0].is_relative)
		instruction->target = instruction->next + decoded->raw.imm[0].value.s;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RIP)
		instruction->constant = instruction->next + source->mem.disp.value;
	if (decoded->mnemonic != ZYDIS_MNEMONIC_MOV)
		return;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		instruction->constant = source->imm.value.u;
	instruction->switches_stack = instruction->changes_sp &&
				      !is_register(source, ZYDIS_REGISTER_RBP);
}

bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t at = address - code->start;
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code_holds(code, address) ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + at, code->size - at,
						 &decoded, operands)))
		return false;
	*instruction = (struct instruction){
		.address = address,
		.next = address + decoded.length,
		.flow = flow_of(&decoded),
		.is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
			      decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
	};
	instruction->is_listed = is_listed(&decoded, instruction->flow);
	describe_operands(&decoded, operands, instruction);
	return true;
}
