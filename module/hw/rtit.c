// SPDX-License-Identifier: GPL-2.0
#include "hw/rtit.h"

#define MSR_RTIT_ADDR_A(n)	(MSR_IA32_RTIT_ADDR0_A + 2 * (n))
#define MSR_RTIT_ADDR_B(n)	(MSR_IA32_RTIT_ADDR0_B + 2 * (n))

void pt_rtit_read_filters(struct pt_filters *filters)
{
	unsigned int n;

	for (n = 0; n < pt_caps.nr_ranges; n++) {
		filters->range[n].first = pt_rtit_read(MSR_RTIT_ADDR_A(n));
		filters->range[n].last = pt_rtit_read(MSR_RTIT_ADDR_B(n));
	}
}

void pt_rtit_write_filters(struct pt_filters *cache, const struct pt_filters *filters,
			   unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		pt_rtit_write_cached(MSR_RTIT_ADDR_A(n), &cache->range[n].first,
				     filters->range[n].first);
		pt_rtit_write_cached(MSR_RTIT_ADDR_B(n), &cache->range[n].last,
				     filters->range[n].last);
	}
}

/* Reads RTIT_CTL instead of trusting a copy, as the caller may have interrupted a start or stop. */
void pt_rtit_force_off(void)
{
	u64 ctl = pt_rtit_read(MSR_IA32_RTIT_CTL);

	if (ctl & RTIT_CTL_TRACEEN)
		wrmsrq(MSR_IA32_RTIT_CTL, ctl & ~RTIT_CTL_TRACEEN);
}

/* Return: whether an error or a stop has ended the trace, which TraceEn alone will not restart. */
bool pt_rtit_halted(void)
{
	return pt_rtit_read(MSR_IA32_RTIT_STATUS) & RTIT_STATUS_HALTED;
}
