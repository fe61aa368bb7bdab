// SPDX-License-Identifier: GPL-2.0
/*
 * Architectural LBRs (SDM volume 3, "Last Branch Records"). The older profiles get MSRs that
 * record nothing: enough for Linux to offer LBR events, and to refuse them beside PT.
 */
#include "cpu.h"

#define MSR_LBR_INFO		0x1200
#define MSR_LBR_CTL		0x14ce
#define MSR_LBR_DEPTH		0x14cf
#define MSR_LBR_FROM		0x1500
#define MSR_LBR_TO		0x1600

#define MSR_LEGACY_SELECT	0x1c8
#define MSR_LEGACY_TOS		0x1c9
#define MSR_LEGACY_FROM		0x680
#define MSR_LEGACY_TO		0x6c0
#define MSR_LEGACY_INFO		0xdc0

#define LBR_CTL_OS		BIT(1)
#define LBR_CTL_USR		BIT(2)
#define LBR_CTL_CALL_STACK	BIT(3)
#define LBR_CTL_DEFINED		(BITS(3, 0) | BITS(22, 16))
#define LBR_INFO_TYPE_SHIFT	56

/* Each kind of branch has an enable bit in LBR_CTL, and a type in LBR_INFO. */
static const struct {
	u8 enable_bit, type;
} kinds[] = {
	[END_CONDITIONAL] = { 16, 0 },
	[END_JUMP] = { 17, 2 },
	[END_INDIRECT_JUMP] = { 18, 1 },
	[END_CALL] = { 19, 4 },
	[END_INDIRECT_CALL] = { 20, 3 },
	[END_RETURN] = { 21, 5 },
	[END_FAR] = { 22, 8 },
};

void lbr_reset(struct cpu *cpu)
{
	cpu->lbr = (struct lbr){ .depth = LBR_MAX_DEPTH };
}

/* Record 0 is the newest. */
static struct lbr_record *record(struct lbr *lbr, unsigned int n)
{
	return &lbr->ring[(lbr->newest + n) & (lbr->depth - 1)];
}

static bool records_at(const struct lbr *lbr, bool user)
{
	return lbr->ctl & (user ? LBR_CTL_USR : LBR_CTL_OS);
}

bool lbr_needs_blocks(const struct cpu *cpu)
{
	return lbr_enabled(&cpu->lbr) && records_at(&cpu->lbr, flow_in_user(&cpu->flow));
}

void lbr_branch(struct cpu *cpu, const struct branch *branch)
{
	struct lbr *lbr = &cpu->lbr;

	if (!lbr_needs_blocks(cpu) || !(lbr->ctl & BIT(kinds[branch->kind].enable_bit)) ||
	    (cpu->pmu.global_status & GLOBAL_STATUS_LBR_FROZEN))
		return;
	if (lbr->ctl & LBR_CTL_CALL_STACK) {
		if (branch->kind == END_CALL && branch->to == branch->next)
			return;
		if (branch->kind != END_RETURN && fault_strikes(cpu, FAULT_LBR_MISS))
			return;
		if (branch->kind == END_RETURN) {
			*record(lbr, 0) = (struct lbr_record){};
			lbr->newest++;
			return;
		}
	}
	lbr->newest--;
	*record(lbr, 0) = (struct lbr_record){
		.from = records_at(lbr, branch->from_user) ? branch->from : UNKNOWN_IP,
		.to = branch->to,
		.info = (u64)kinds[branch->kind].type << LBR_INFO_TYPE_SHIFT,
	};
}

/* #DB turns recording off, so that a debugger finds the branches that led to it. */
void lbr_debug_exception(struct cpu *cpu)
{
	cpu->lbr.ctl &= ~LBR_CTL_EN;
}

static u64 *find_field(struct lbr *lbr, u32 msr, u32 from, u32 to, u32 info)
{
	if (msr - from < lbr->depth)
		return &record(lbr, msr - from)->from;
	if (msr - to < lbr->depth)
		return &record(lbr, msr - to)->to;
	if (msr - info < lbr->depth)
		return &record(lbr, msr - info)->info;
	return NULL;
}

static u64 *find_register(struct cpu *cpu, u32 msr)
{
	struct lbr *lbr = &cpu->lbr;

	if (cpu->profile->arch_lbr) {
		if (msr == MSR_LBR_CTL)
			return &lbr->ctl;
		if (msr == MSR_LBR_DEPTH)
			return &lbr->depth;
		return find_field(lbr, msr, MSR_LBR_FROM, MSR_LBR_TO, MSR_LBR_INFO);
	}
	if (msr == MSR_LEGACY_SELECT)
		return &lbr->legacy_select;
	if (msr == MSR_LEGACY_TOS)
		return &lbr->legacy_tos;
	return find_field(lbr, msr, MSR_LEGACY_FROM, MSR_LEGACY_TO, MSR_LEGACY_INFO);
}

static bool is_address(u32 msr)
{
	return msr - MSR_LBR_FROM < LBR_MAX_DEPTH || msr - MSR_LBR_TO < LBR_MAX_DEPTH;
}

/* Architectural MSRs fault beyond the depth, and on a CPU that lacks them. */
static enum msr_result absent(u32 msr)
{
	return msr == MSR_LBR_CTL || msr == MSR_LBR_DEPTH || is_address(msr) ||
	       msr - MSR_LBR_INFO < LBR_MAX_DEPTH ? MSR_FAULT : MSR_UNKNOWN;
}

enum msr_result lbr_read(struct cpu *cpu, u32 msr, u64 *value)
{
	const u64 *reg = find_register(cpu, msr);

	if (!reg)
		return absent(msr);
	cpu->stats[STAT_LBR_READS]++;
	*value = *reg;
	return MSR_DONE;
}

enum msr_result lbr_write(struct cpu *cpu, u32 msr, u64 value)
{
	struct lbr *lbr = &cpu->lbr;
	u64 *reg = find_register(cpu, msr);

	if (!reg)
		return absent(msr);
	cpu->stats[STAT_LBR_WRITES]++;
	if (msr == MSR_LBR_CTL && (value & ~LBR_CTL_DEFINED))
		return MSR_FAULT;
	if (msr == MSR_LBR_DEPTH) {
		if (value != 8 && value != 16 && value != 32)
			return MSR_FAULT;
		memset(lbr->ring, 0, sizeof(lbr->ring));
	}
	*reg = is_address(msr) ? canonical(value) : value;
	return MSR_DONE;
}
