// SPDX-License-Identifier: GPL-2.0
/*
 * With TraceEn set, the only write that does not fault is one to RTIT_CTL that
 * clears it, and the output MSRs may be stale (SDM vol. 3, "Enabling and
 * Disabling Packet Generation with TraceEn"). A write that would change nothing
 * is skipped, so a usual switch or PMI costs two writes and two reads.
 */
#include <asm/special_insns.h>

#include "buffer/buffer.h"
#include "compat/compat.h"
#include "cpu/rtit.h"

#define MSR_RTIT_ADDR_A(n)	(MSR_IA32_RTIT_ADDR0_A + 2 * (n))
#define MSR_RTIT_ADDR_B(n)	(MSR_IA32_RTIT_ADDR0_B + 2 * (n))
#define RTIT_STATUS_HALTED	(RTIT_STATUS_ERROR | RTIT_STATUS_STOPPED)

static __always_inline void pt_write_cached(u32 msr, u64 *cache, u64 value)
{
	if (*cache == value)
		return;
	*cache = value;
	wrmsrq(msr, value);
}

static void pt_config_filters(struct pt *pt, const struct pt_filters *filters, unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		pt_write_cached(MSR_RTIT_ADDR_A(n), &pt->filters.range[n].first,
				filters->range[n].first);
		pt_write_cached(MSR_RTIT_ADDR_B(n), &pt->filters.range[n].last,
				filters->range[n].last);
	}
}

static void pt_config_buffer(struct pt *pt, u64 base, u64 mask)
{
	pt_write_cached(MSR_IA32_RTIT_OUTPUT_BASE, &pt->output_base, base);
	pt_write_cached(MSR_IA32_RTIT_OUTPUT_MASK, &pt->output_mask, mask);
}

static bool pt_trace_enabled(void)
{
	u64 ctl;

	rdmsrq(MSR_IA32_RTIT_CTL, ctl);
	return ctl & RTIT_CTL_TRACEEN;
}

/* Fills the caches from the MSRs, which a suspend may have reset. */
void pt_rtit_reload(struct pt *pt)
{
	unsigned int n;

	rdmsrq(MSR_IA32_RTIT_OUTPUT_BASE, pt->output_base);
	rdmsrq(MSR_IA32_RTIT_OUTPUT_MASK, pt->output_mask);
	for (n = 0; n < pt_caps.nr_ranges; n++) {
		rdmsrq(MSR_RTIT_ADDR_A(n), pt->filters.range[n].first);
		rdmsrq(MSR_RTIT_ADDR_B(n), pt->filters.range[n].last);
	}
	pt_rtit_take_status();
}

/* Return: 0, or -EBUSY if firmware, a debugger or another module is tracing. */
int pt_rtit_take(struct pt *pt, struct pt_rtit_state *saved)
{
	if (pt_trace_enabled())
		return -EBUSY;

	pt_rtit_reload(pt);
	saved->output_base = pt->output_base;
	saved->output_mask = pt->output_mask;
	saved->filters = pt->filters;
	return 0;
}

/* Or intel_pt, trusting its caches, would send its next trace through our freed tables. */
void pt_rtit_give_back(struct pt *pt, const struct pt_rtit_state *saved)
{
	pt_config_buffer(pt, saved->output_base, saved->output_mask);
	pt_config_filters(pt, &saved->filters, pt_caps.nr_ranges);
	pt_rtit_take_status();
}

/**
 * pt_config_start() - program the CPU and set TraceEn
 * @pt: the context, with a transaction open
 * @config: the event's settings
 * @psb: begin with a PSB
 *
 * Return: 0, or -EBUSY if VMX operation is in the way.
 */
int pt_config_start(struct pt *pt, const struct pt_event *config, bool psb)
{
	/* KVM tells only intel_pt of VMXON, but it sets CR4.VMXE just as long. */
	pt->vmx_on = pt_caps.vmx_stops_trace && (__read_cr4() & X86_CR4_VMXE);
	if (pt->vmx_on)
		return -EBUSY;

	/* After a pause the hardware is still where it left off. */
	if (!pt->written)
		pt_config_buffer(pt, pt_buffer_output_base(pt->buf), pt_buffer_output_mask(pt->buf));
	pt_config_filters(pt, &config->filters, config->nr_filters);
	/* Enabling brings a PSB when PacketByteCnt is zero. */
	if (psb)
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);

	pt->ctl = config->ctl;
	wrmsrq(MSR_IA32_RTIT_CTL, pt->ctl | RTIT_CTL_TRACEEN);
	return 0;
}

/* Return: 0, or -EBUSY if VMXON had cleared TraceEn at some earlier time. */
int pt_config_stop(struct pt *pt)
{
	if (pt_caps.vmx_stops_trace && !pt_trace_enabled())
		return -EBUSY;
	wrmsrq(MSR_IA32_RTIT_CTL, pt->ctl);
	return 0;
}

/* Trusts nothing but the MSR, as the caller may have interrupted anything above. */
void pt_rtit_force_off(void)
{
	u64 ctl;

	rdmsrq(MSR_IA32_RTIT_CTL, ctl);
	if (ctl & RTIT_CTL_TRACEEN)
		wrmsrq(MSR_IA32_RTIT_CTL, ctl & ~RTIT_CTL_TRACEEN);
}

/* Return: 0, or -EIO if the hardware is not in the buffer that it was given. */
int pt_read_offset(struct pt *pt)
{
	if (pt_buffer_spans_tables(pt->buf))
		rdmsrq(MSR_IA32_RTIT_OUTPUT_BASE, pt->output_base);
	rdmsrq(MSR_IA32_RTIT_OUTPUT_MASK, pt->output_mask);
	return pt_buffer_locate(pt->buf, pt->output_base, pt->output_mask);
}

/* Whether an error or a stop has ended the trace, so that TraceEn alone will not restart it. */
bool pt_rtit_halted(void)
{
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	return status & RTIT_STATUS_HALTED;
}

/* Reads and clears Error and Stopped. If neither is set, PacketByteCnt is kept. */
u64 pt_rtit_take_status(void)
{
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	if (status & RTIT_STATUS_HALTED)
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);
	return status & RTIT_STATUS_HALTED;
}
