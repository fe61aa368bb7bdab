// SPDX-License-Identifier: GPL-2.0
#include "core/msrs.h"

/* Refills the copies in @pt from the MSRs, which a suspend or an error may have changed. */
void pt_msrs_reload(struct pt *pt)
{
	pt->output_base = pt_rtit_read(MSR_IA32_RTIT_OUTPUT_BASE);
	pt->output_mask = pt_rtit_read(MSR_IA32_RTIT_OUTPUT_MASK);
	pt_rtit_read_filters(&pt->filters);
	pt_rtit_take_status();
}

/* Return: 0, or -EBUSY if firmware, a debugger or another module is tracing. */
int pt_msrs_take(struct pt *pt, struct pt_saved_msrs *saved)
{
	if (pt_rtit_enabled())
		return -EBUSY;

	pt_msrs_reload(pt);
	saved->output_base = pt->output_base;
	saved->output_mask = pt->output_mask;
	saved->filters = pt->filters;
	return 0;
}

/*
 * intel_pt trusts its cached MSR values, so without this it would write through our freed tables.
 */
void pt_msrs_give_back(struct pt *pt, const struct pt_saved_msrs *saved)
{
	pt_config_buffer(pt, saved->output_base, saved->output_mask);
	pt_rtit_write_filters(&pt->filters, &saved->filters, pt_caps.nr_ranges);
	pt_rtit_take_status();
}
