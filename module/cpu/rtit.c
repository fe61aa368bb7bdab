// SPDX-License-Identifier: GPL-2.0
/* The uses of the RTIT MSRs that are not on the path of a switch or a PMI. */
#include "cpu/rtit.h"

#define MSR_RTIT_ADDR_A(n)	(MSR_IA32_RTIT_ADDR0_A + 2 * (n))
#define MSR_RTIT_ADDR_B(n)	(MSR_IA32_RTIT_ADDR0_B + 2 * (n))

void pt_config_filters(struct pt *pt, const struct pt_filters *filters, unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		pt_write_cached(MSR_RTIT_ADDR_A(n), &pt->filters.range[n].first,
				filters->range[n].first);
		pt_write_cached(MSR_RTIT_ADDR_B(n), &pt->filters.range[n].last,
				filters->range[n].last);
	}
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

/* Trusts nothing but the MSR, as the caller may have interrupted anything above. */
void pt_rtit_force_off(void)
{
	u64 ctl;

	rdmsrq(MSR_IA32_RTIT_CTL, ctl);
	if (ctl & RTIT_CTL_TRACEEN)
		wrmsrq(MSR_IA32_RTIT_CTL, ctl & ~RTIT_CTL_TRACEEN);
}

/* Whether an error or a stop has ended the trace, so that TraceEn alone will not restart it. */
bool pt_rtit_halted(void)
{
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	return status & RTIT_STATUS_HALTED;
}
