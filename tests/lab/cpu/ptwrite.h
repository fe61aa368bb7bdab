/* SPDX-License-Identifier: GPL-2.0 */
/* The operand of PTWRITE, an instruction that QEMU does not have. */
#ifndef MODEL_PTWRITE_H
#define MODEL_PTWRITE_H

#include "base.h"

struct ptwrite {
	u64 payload;
	size_t payload_size;
	size_t size;
};

/* Fails if the operand is in memory that is not present. */
bool ptwrite_decode(u64 ip, u64 rsp, struct ptwrite *result);

#endif
