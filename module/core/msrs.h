/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the RTIT MSRs and their copies in struct pt the same, so that a usual
 * switch or PMI costs two writes and two reads. Interrupts must be off.
 */
#ifndef PTCAP_MSRS_H
#define PTCAP_MSRS_H

#include "core/cpu.h"

/* intel_pt caches these MSRs too, and so must find them as it left them. */
struct pt_saved_msrs {
	u64 output_base;
	u64 output_mask;
	struct pt_filters filters;
};

int pt_msrs_take(struct pt *pt, struct pt_saved_msrs *saved);
void pt_msrs_reload(struct pt *pt);
void pt_msrs_give_back(struct pt *pt, const struct pt_saved_msrs *saved);

static inline void pt_config_buffer(struct pt *pt, u64 base, u64 mask)
{
	pt_rtit_write_cached(MSR_IA32_RTIT_OUTPUT_BASE, &pt->output_base, base);
	pt_rtit_write_cached(MSR_IA32_RTIT_OUTPUT_MASK, &pt->output_mask, mask);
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
	pt->vmx_on = pt_rtit_blocked_by_vmx();
	if (pt->vmx_on)
		return -EBUSY;

	/* After a pause the hardware is still where it left off. */
	if (!pt->written)
		pt_config_buffer(pt, pt_buffer_output_base(pt->buf), pt_buffer_output_mask(pt->buf));
	if (config->nr_filters)
		pt_rtit_write_filters(&pt->filters, &config->filters, config->nr_filters);
	if (psb)
		pt_rtit_request_psb();

	pt->ctl = config->ctl;
	pt_rtit_start(pt->ctl);
	return 0;
}

/* Return: 0, or -EIO if the hardware is not in the buffer that it was given. */
static inline int pt_read_offset(struct pt *pt)
{
	if (pt_buffer_spans_tables(pt->buf))
		pt->output_base = pt_rtit_read(MSR_IA32_RTIT_OUTPUT_BASE);
	pt->output_mask = pt_rtit_read(MSR_IA32_RTIT_OUTPUT_MASK);
	return pt_buffer_locate(pt->buf, pt->output_base, pt->output_mask);
}

#endif
