// SPDX-License-Identifier: GPL-2.0
/* Reads and writes of the RTIT MSRs. What faults on silicon faults here, and is a violation. */
#include "cpu.h"

/* Broadwell shows no byte count, and begins every trace with a PSB. */
static bool has_byte_count(const struct cpu *cpu)
{
	return cpu->profile->pt & PT_PSB_CYC;
}

/* Whatever CPUID says, the architecture defines no more than these. */
static u32 nr_ranges(const struct profile *profile)
{
	return MIN(profile->address_ranges, MAX_ADDRESS_RANGES);
}

static bool is_rtit(u32 msr)
{
	return msr == MSR_RTIT_OUTPUT_BASE || msr == MSR_RTIT_OUTPUT_MASK ||
	       (msr >= MSR_RTIT_CTL && msr <= MSR_RTIT_CR3_MATCH) ||
	       msr - MSR_RTIT_ADDR0_A < 2 * MAX_CPUID_RANGES;
}

bool rtit_exists(const struct cpu *cpu, u32 msr)
{
	return cpu->profile->pt && is_rtit(msr) &&
	       msr < MSR_RTIT_ADDR0_A + 2 * nr_ranges(cpu->profile);
}

static u64 status_value(const struct cpu *cpu)
{
	u64 value = cpu->rtit.status;

	if (rtit_trigger_en(&cpu->rtit)) {
		value |= STATUS_TRIGGER_EN;
		if (cpu->trace.context_en)
			value |= STATUS_CONTEXT_EN;
		if (cpu->trace.filter_en && (cpu->profile->pt & PT_IP_FILTER))
			value |= STATUS_FILTER_EN;
	}
	if (has_byte_count(cpu))
		value |= (u64)cpu->rtit.byte_count << 32 & STATUS_BYTE_COUNT;
	return value;
}

u64 rtit_value(const struct cpu *cpu, u32 msr)
{
	switch (msr) {
	case MSR_RTIT_OUTPUT_BASE:
		return cpu->rtit.output_base;
	case MSR_RTIT_OUTPUT_MASK:
		return cpu->rtit.output_mask | MASK_LOWER;
	case MSR_RTIT_CTL:
		return cpu->rtit.ctl;
	case MSR_RTIT_STATUS:
		return status_value(cpu);
	case MSR_RTIT_CR3_MATCH:
		return cpu->rtit.cr3_match;
	default:
		return cpu->rtit.address[msr - MSR_RTIT_ADDR0_A];
	}
}

static enum msr_result begin_access(struct cpu *cpu, u32 msr, enum stat_id stat)
{
	if (!is_rtit(msr))
		return MSR_UNKNOWN;
	cpu->stats[stat]++;
	if (!rtit_exists(cpu, msr)) {
		violation(cpu, "no-such-msr", "MSR %#x is not enumerated", msr);
		return MSR_FAULT;
	}
	if (fault_strikes(cpu, FAULT_NMI))
		pmi_raise_stray(cpu, 0);
	return MSR_DONE;
}

enum msr_result rtit_read(struct cpu *cpu, u32 msr, u64 *value)
{
	enum msr_result result = begin_access(cpu, msr, STAT_RTIT_READS);

	if (result == MSR_DONE)
		*value = rtit_value(cpu, msr);
	return result;
}

static u64 defined_ctl_bits(const struct profile *profile)
{
	u64 bits = CTL_TRACE_EN | CTL_OS | CTL_USER | CTL_TOPA | CTL_TSC_EN | CTL_DIS_RETC |
		   CTL_BRANCH_EN;

	if (profile->pt & PT_CR3_FILTER)
		bits |= CTL_CR3_FILTER;
	if (profile->pt & PT_PSB_CYC)
		bits |= CTL_CYC_EN | CTL_CYC_THRESH | CTL_PSB_FREQ;
	if (profile->pt & PT_MTC)
		bits |= CTL_MTC_EN | CTL_MTC_FREQ;
	if (profile->pt & PT_PTWRITE)
		bits |= CTL_PTW_EN | CTL_FUP_ON_PTW;
	if (profile->pt & PT_POWER_EVENTS)
		bits |= CTL_PWR_EVT_EN;
	if (profile->pt & PT_EVENT_TRACE)
		bits |= CTL_EVENT_EN;
	if (profile->pt & PT_TNT_DISABLE)
		bits |= CTL_DIS_TNT;
	for (u32 n = 0; n < nr_ranges(profile); n++)
		bits |= CTL_ADDR_CFG(n);
	return bits;
}

static u64 defined_bits(const struct cpu *cpu, u32 msr)
{
	switch (msr) {
	case MSR_RTIT_OUTPUT_BASE:
		return BITS(PHYSICAL_BITS - 1, 7);
	case MSR_RTIT_CTL:
		return defined_ctl_bits(cpu->profile);
	case MSR_RTIT_STATUS:
		return BITS(2, 0) | STATUS_ERROR | STATUS_STOPPED |
		       (has_byte_count(cpu) ? STATUS_BYTE_COUNT : 0);
	case MSR_RTIT_CR3_MATCH:
		return BITS(63, 5);
	default:
		return ~0ULL;
	}
}

static bool is_listed(u64 encoding, u32 bitmap)
{
	return !encoding || (bitmap & BIT(encoding));
}

/* Returns what is wrong with a value of RTIT_CTL that has no reserved bit set, if anything. */
static const char *unsupported_setting(const struct profile *profile, u64 ctl)
{
	if (!is_listed(FIELD(CTL_MTC_FREQ, ctl), profile->mtc_periods))
		return "MTCFreq";
	if (!is_listed(FIELD(CTL_CYC_THRESH, ctl), profile->cyc_thresholds))
		return "CycThresh";
	if (!is_listed(FIELD(CTL_PSB_FREQ, ctl), profile->psb_periods))
		return "PSBFreq";
	for (u32 n = 0; n < nr_ranges(profile); n++) {
		if (FIELD(CTL_ADDR_CFG(n), ctl) > ADDR_CFG_STOP)
			return "ADDRn_CFG";
	}
	if (!(ctl & CTL_TRACE_EN))
		return NULL;
	if (!(ctl & CTL_TOPA) && !(profile->pt & PT_SINGLE_RANGE))
		return "ToPA";
	if (!(ctl & CTL_BRANCH_EN) && has_trait(profile, BDM106))
		return "BranchEn";
	return NULL;
}

/* Under TraceEn, RTIT_CTL alone may be written: unchanged, or so as to clear TraceEn. */
static bool disturbs_trace(const struct rtit *rtit, u32 msr, u64 value)
{
	if (!(rtit->ctl & CTL_TRACE_EN))
		return false;
	return msr != MSR_RTIT_CTL || ((value & CTL_TRACE_EN) && value != rtit->ctl);
}

static bool write_is_legal(struct cpu *cpu, u32 msr, u64 value)
{
	const char *field = msr == MSR_RTIT_CTL ? unsupported_setting(cpu->profile, value) : NULL;

	if (disturbs_trace(&cpu->rtit, msr, value))
		violation(cpu, "write-while-tracing", "%#llx to MSR %#x", value, msr);
	else if (value & ~defined_bits(cpu, msr))
		violation(cpu, "reserved-bit", "%#llx to MSR %#x", value, msr);
	else if (field)
		violation(cpu, "unsupported-setting", "%s in RTIT_CTL %#llx", field, value);
	else if (msr >= MSR_RTIT_ADDR0_A && value != canonical(value))
		violation(cpu, "non-canonical", "%#llx to MSR %#x", value, msr);
	else
		return true;
	return false;
}

void rtit_clear_trace_en(struct cpu *cpu, u64 ip)
{
	if (!(cpu->rtit.ctl & CTL_TRACE_EN))
		return;
	trace_stop(cpu, ip);
	output_close(cpu);
	cpu->rtit.ctl &= ~CTL_TRACE_EN;
	pmi_trace_stopped(cpu);
}

static void write_ctl(struct cpu *cpu, u64 value, u64 ip)
{
	bool enabling = value & ~cpu->rtit.ctl & CTL_TRACE_EN;

	if (!(value & CTL_TRACE_EN))
		rtit_clear_trace_en(cpu, ip);
	cpu->rtit.ctl = value;
	if (!enabling || !rtit_trigger_en(&cpu->rtit))
		return;
	if (!has_byte_count(cpu))
		cpu->rtit.byte_count = 0;
	output_open(cpu);
	cpu->trace.starting = rtit_trigger_en(&cpu->rtit);
}

enum msr_result rtit_write(struct cpu *cpu, u32 msr, u64 value, u64 ip)
{
	enum msr_result result = begin_access(cpu, msr, STAT_RTIT_WRITES);

	if (result != MSR_DONE)
		return result;
	/* No violation: a driver may find out in this way that a hypervisor has the CPU. */
	if (msr == MSR_RTIT_CTL && cpu->in_vmx)
		return MSR_FAULT;
	if (!write_is_legal(cpu, msr, value))
		return MSR_FAULT;

	switch (msr) {
	case MSR_RTIT_OUTPUT_BASE:
		cpu->rtit.output_base = value;
		break;
	case MSR_RTIT_OUTPUT_MASK:
		cpu->rtit.output_mask = value;
		break;
	case MSR_RTIT_CTL:
		write_ctl(cpu, value, ip);
		break;
	case MSR_RTIT_STATUS:
		cpu->rtit.status = value & (STATUS_ERROR | STATUS_STOPPED);
		cpu->rtit.byte_count = FIELD(STATUS_BYTE_COUNT, value);
		break;
	case MSR_RTIT_CR3_MATCH:
		cpu->rtit.cr3_match = value;
		break;
	default:
		cpu->rtit.address[msr - MSR_RTIT_ADDR0_A] = value;
	}
	return MSR_DONE;
}
