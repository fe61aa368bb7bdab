/* SPDX-License-Identifier: GPL-2.0 */
/* The IA32_RTIT_* MSRs (SDM volume 3, "Trace Enabling and Configuration MSRs"). */
#ifndef MODEL_RTIT_H
#define MODEL_RTIT_H

#include "base.h"

#define MSR_RTIT_OUTPUT_BASE	0x560
#define MSR_RTIT_OUTPUT_MASK	0x561
#define MSR_RTIT_CTL		0x570
#define MSR_RTIT_STATUS		0x571
#define MSR_RTIT_CR3_MATCH	0x572
#define MSR_RTIT_ADDR0_A	0x580

#define CTL_TRACE_EN		BIT(0)
#define CTL_CYC_EN		BIT(1)
#define CTL_OS			BIT(2)
#define CTL_USER		BIT(3)
#define CTL_PWR_EVT_EN		BIT(4)
#define CTL_FUP_ON_PTW		BIT(5)
#define CTL_CR3_FILTER		BIT(7)
#define CTL_TOPA		BIT(8)
#define CTL_MTC_EN		BIT(9)
#define CTL_TSC_EN		BIT(10)
#define CTL_DIS_RETC		BIT(11)
#define CTL_PTW_EN		BIT(12)
#define CTL_BRANCH_EN		BIT(13)
#define CTL_MTC_FREQ		BITS(17, 14)
#define CTL_CYC_THRESH		BITS(22, 19)
#define CTL_PSB_FREQ		BITS(27, 24)
#define CTL_EVENT_EN		BIT(31)
#define CTL_ADDR_CFG(n)		(0xfULL << (32 + 4 * (n)))
#define CTL_ADDR_CFGS		BITS(47, 32)
#define CTL_DIS_TNT		BIT(55)

#define ADDR_CFG_FILTER		1
#define ADDR_CFG_STOP		2
#define MAX_ADDRESS_RANGES	4
#define MAX_CPUID_RANGES	7

#define STATUS_FILTER_EN	BIT(0)
#define STATUS_CONTEXT_EN	BIT(1)
#define STATUS_TRIGGER_EN	BIT(2)
#define STATUS_ERROR		BIT(4)
#define STATUS_STOPPED		BIT(5)
#define STATUS_BYTE_COUNT	BITS(48, 32)

#define MASK_LOWER		BITS(6, 0)
#define MASK_TABLE_OFFSET	BITS(31, 7)
#define MASK_OUTPUT_OFFSET	BITS(63, 32)

struct rtit {
	u64 ctl;
	u64 status;		/* Error and Stopped; the other bits are derived */
	u32 byte_count;
	u64 output_base;	/* these two stand still while TraceEn is set */
	u64 output_mask;
	u64 cr3_match;
	u64 address[2 * MAX_ADDRESS_RANGES];
};

static inline bool rtit_trigger_en(const struct rtit *rtit)
{
	return (rtit->ctl & CTL_TRACE_EN) && !rtit->status;
}

bool rtit_exists(const struct cpu *cpu, u32 msr);
u64 rtit_value(const struct cpu *cpu, u32 msr);
enum msr_result rtit_read(struct cpu *cpu, u32 msr, u64 *value);
/* @ip is the address of the instruction that does it. */
enum msr_result rtit_write(struct cpu *cpu, u32 msr, u64 value, u64 ip);
void rtit_clear_trace_en(struct cpu *cpu, u64 ip);

#endif
