/* SPDX-License-Identifier: GPL-2.0 */
/* Last branch records. */
#ifndef MODEL_LBR_H
#define MODEL_LBR_H

#include "flow.h"

#define LBR_MAX_DEPTH	32
#define LBR_CTL_EN	BIT(0)

struct lbr_record {
	u64 from, to, info;
};

struct lbr {
	u64 ctl, depth;
	struct lbr_record ring[LBR_MAX_DEPTH];
	unsigned int newest;
	u64 legacy_select, legacy_tos;
};

static inline bool lbr_enabled(const struct lbr *lbr)
{
	return lbr->ctl & LBR_CTL_EN;
}

void lbr_reset(struct cpu *cpu);
bool lbr_needs_blocks(const struct cpu *cpu);
void lbr_branch(struct cpu *cpu, const struct branch *branch);
void lbr_debug_exception(struct cpu *cpu);
enum msr_result lbr_read(struct cpu *cpu, u32 msr, u64 *value);
enum msr_result lbr_write(struct cpu *cpu, u32 msr, u64 value);

#endif
