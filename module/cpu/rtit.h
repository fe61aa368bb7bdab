/* SPDX-License-Identifier: GPL-2.0 */
/* Every access to the RTIT MSRs. All of these act on this CPU, with interrupts off. */
#ifndef PTCAP_RTIT_H
#define PTCAP_RTIT_H

#include <asm/special_insns.h>

#include "buffer/buffer.h"
#include "compat/compat.h"
#include "cpu/context.h"

#define RTIT_STATUS_HALTED (RTIT_STATUS_ERROR | RTIT_STATUS_STOPPED)

/* The MSRs that intel_pt caches, and so must find as it left them */
struct pt_rtit_state {
	u64 output_base;
	u64 output_mask;
	struct pt_filters filters;
};

int pt_rtit_take(struct pt *pt, struct pt_rtit_state *saved);
void pt_rtit_reload(struct pt *pt);
void pt_rtit_give_back(struct pt *pt, const struct pt_rtit_state *saved);
void pt_rtit_force_off(void);
bool pt_rtit_halted(void);
void pt_config_filters(struct pt *pt, const struct pt_filters *filters, unsigned int count);

/*
 * With TraceEn set, the only write that does not fault is one to RTIT_CTL that
 * clears it, and the output MSRs may be stale (SDM vol. 3, "Enabling and
 * Disabling Packet Generation with TraceEn"). A write that would change nothing
 * is skipped, so a usual switch or PMI costs two writes and two reads.
 */

static __always_inline void pt_write_cached(u32 msr, u64 *cache, u64 value)
{
	if (*cache == value)
		return;
	*cache = value;
	wrmsrq(msr, value);
}

static inline void pt_config_buffer(struct pt *pt, u64 base, u64 mask)
{
	pt_write_cached(MSR_IA32_RTIT_OUTPUT_BASE, &pt->output_base, base);
	pt_write_cached(MSR_IA32_RTIT_OUTPUT_MASK, &pt->output_mask, mask);
}

static inline bool pt_trace_enabled(void)
{
	u64 ctl;

	rdmsrq(MSR_IA32_RTIT_CTL, ctl);
	return ctl & RTIT_CTL_TRACEEN;
}

/**
 * pt_config_start() - program the CPU and set TraceEn
 * @pt: the context, with a transaction open
 * @config: the event's settings
 * @psb: begin with a PSB
 *
 * Return: 0, or -EBUSY if VMX operation is in the way.
 */
static inline int pt_config_start(struct pt *pt, const struct pt_event *config, bool psb)
{
	/* KVM tells only intel_pt of VMXON, but it sets CR4.VMXE just as long. */
	pt->vmx_on = pt_caps.vmx_stops_trace && (__read_cr4() & X86_CR4_VMXE);
	if (pt->vmx_on)
		return -EBUSY;

	/* After a pause the hardware is still where it left off. */
	if (!pt->written)
		pt_config_buffer(pt, pt_buffer_output_base(pt->buf), pt_buffer_output_mask(pt->buf));
	if (config->nr_filters)
		pt_config_filters(pt, &config->filters, config->nr_filters);
	/* Enabling brings a PSB when PacketByteCnt is zero. */
	if (psb)
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);

	pt->ctl = config->ctl;
	wrmsrq(MSR_IA32_RTIT_CTL, pt->ctl | RTIT_CTL_TRACEEN);
	return 0;
}

/* Return: 0, or -EBUSY if VMXON had cleared TraceEn at some earlier time. */
static inline int pt_config_stop(struct pt *pt)
{
	if (pt_caps.vmx_stops_trace && !pt_trace_enabled())
		return -EBUSY;
	wrmsrq(MSR_IA32_RTIT_CTL, pt->ctl);
	return 0;
}

/* Return: 0, or -EIO if the hardware is not in the buffer that it was given. */
static inline int pt_read_offset(struct pt *pt)
{
	if (pt_buffer_spans_tables(pt->buf))
		rdmsrq(MSR_IA32_RTIT_OUTPUT_BASE, pt->output_base);
	rdmsrq(MSR_IA32_RTIT_OUTPUT_MASK, pt->output_mask);
	return pt_buffer_locate(pt->buf, pt->output_base, pt->output_mask);
}

/* Reads and clears Error and Stopped. If neither is set, PacketByteCnt is kept. */
static inline u64 pt_rtit_take_status(void)
{
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	if (status & RTIT_STATUS_HALTED)
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);
	return status & RTIT_STATUS_HALTED;
}

#endif
