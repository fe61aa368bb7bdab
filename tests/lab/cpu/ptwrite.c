// SPDX-License-Identifier: GPL-2.0
/* Decodes PTWRITE with Zydis, and fetches its operand. */
#include <Zydis/Zydis.h>

#include "insn.h"
#include "ptwrite.h"
#include "qemu.h"

/* The stack pointer has moved since: the #UD has been delivered. */
static u64 register_value(ZydisRegister name, u64 rsp)
{
	enum reg reg;

	if (name == ZYDIS_REGISTER_NONE)
		return 0;
	reg = (u8)ZydisRegisterGetId(name);
	return reg == RSP ? rsp : reg_read(reg);
}

static u64 operand_address(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operand,
			   u64 ip, u64 rsp)
{
	u64 address = operand->mem.disp.value;

	if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
		address += ip + insn->length;
	else
		address += register_value(operand->mem.base, rsp);
	address += register_value(operand->mem.index, rsp) * operand->mem.scale;
	address &= BITS(insn->address_width - 1, 0);
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		address += reg_read(FS_BASE);
	else if (operand->mem.segment == ZYDIS_REGISTER_GS)
		address += reg_read(GS_BASE);
	return address;
}

bool ptwrite_decode(u64 ip, u64 rsp, struct ptwrite *result)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;
	u8 bytes[INSN_MAX];
	size_t size = INSN_MAX;

	/* The next page need not be there. */
	while (size && !virtual_read(ip, bytes, size))
		size--;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)) ||
	    insn.mnemonic != ZYDIS_MNEMONIC_PTWRITE)
		return false;

	*result = (struct ptwrite){ .payload_size = operands[0].size / 8, .size = insn.length };
	if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		result->payload = register_value(operands[0].reg.value, rsp);
		return true;
	}
	return virtual_read(operand_address(&insn, operands, ip, rsp), &result->payload,
			    result->payload_size);
}
