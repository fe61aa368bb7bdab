// SPDX-License-Identifier: GPL-2.0
/* The only file that speaks to the disassembler. */
#include "symbols/code.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/unwind.h"
#include "util/array.h"

/* Bounds that say more than this are taken for damage. */
#define MAX_FUNCTION_SIZE (64 << 20)
#define FEW_INSTRUCTIONS_SIZE 48
/* Go keeps the current goroutine in R14, and the limit of its stack at this offset. */
#define GO_STACK_GUARD 16

static void read_bytes(struct code *code)
{
	uint64_t offset = binary_offset_of(code->binary, code->start, PF_X);
	ssize_t size = 0;

	if (offset && code->size <= MAX_FUNCTION_SIZE) {
		code->bytes = xmalloc(code->size);
		size = pread(code->binary->fd, code->bytes, code->size, offset);
	}
	code->size = MAX(size, 0);
}

/* Unwind tables come before symbols, since they also cover the functions that have no name. */
bool code_read_function(struct binary *binary, uint64_t address, struct code *code)
{
	uint64_t offset = binary_offset_of(binary, address, PF_X);
	const struct symbol *symbol = symbol_table_at(binary_symbols(binary), offset);

	*code = (struct code){ .binary = binary, .go = symbol_table_at(&binary->go_table, offset) };
	if (code->go || !unwind_find_function(binary, address, &code->start, &code->size)) {
		symbol = code->go ?: symbol;
		code->start = symbol ? address - (offset - symbol->address) : 0;
		code->size = symbol ? symbol->size : 0;
	}
	read_bytes(code);
	if (code_holds(code, address))
		return true;
	code_free(code);
	return false;
}

void code_read_from(struct binary *binary, uint64_t address, struct code *code)
{
	*code = (struct code){ .binary = binary, .start = address, .size = FEW_INSTRUCTIONS_SIZE };
	read_bytes(code);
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

/*
 * The kernel refuses locks, most segment prefixes, and what traps or enters it.
 * It decodes VEX and EVEX as if they were legacy instructions, and some kernels
 * then emulate a branch in their place.
 */
static bool can_be_probed(const ZydisDecodedInstruction *decoded, enum flow flow)
{
	static const unsigned char refused_prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 };

	for (size_t i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(refused_prefixes, decoded->raw.prefixes[i].value,
			   sizeof(refused_prefixes)))
			return false;
	/* Since Linux 6.18 a probe on one of these NOPs becomes a call, which writes to the stack. */
	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		return decoded->length != 5 && decoded->length != 10;
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && flow != FLOW_STOP &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       decoded->meta.category != ZYDIS_CATEGORY_IO;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister widest)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       widest;
}

static void describe_operands(const ZydisDecodedInstruction *decoded,
			      const ZydisDecodedOperand *operands, struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &operands[1];

	for (const ZydisDecodedOperand *operand = operands;
	     operand < operands + decoded->operand_count; operand++) {
		instruction->changes_sp |= is_register(operand, ZYDIS_REGISTER_RSP) &&
					   (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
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
	bool narrow = binary_is_32_bit(code->binary);
	uint64_t at = address - code->start;
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 narrow ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 narrow ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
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
	instruction->can_be_probed = can_be_probed(&decoded, instruction->flow);
	describe_operands(&decoded, operands, instruction);
	return true;
}
