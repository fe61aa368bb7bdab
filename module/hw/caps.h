/* SPDX-License-Identifier: GPL-2.0 */
/* What this CPU's PT can do. Read once, at load. */
#ifndef PTCAP_CAPS_H
#define PTCAP_CAPS_H

#include <linux/types.h>

/* RTIT_CTL has fields for four, whatever CPUID may say. */
#define PT_MAX_RANGES 4

/* The name in sysfs, then the subleaf, register and bits in CPUID leaf 0x14 */
#define PT_CAPS(X)					\
	X(max_subleaf,		0, EAX, 31, 0)		\
	X(cr3_filtering,	0, EBX, 0, 0)		\
	X(psb_cyc,		0, EBX, 1, 1)		\
	X(ip_filtering,		0, EBX, 2, 2)		\
	X(mtc,			0, EBX, 3, 3)		\
	X(ptwrite,		0, EBX, 4, 4)		\
	X(power_event_trace,	0, EBX, 5, 5)		\
	X(event_trace,		0, EBX, 7, 7)		\
	X(tnt_disable,		0, EBX, 8, 8)		\
	X(topa_output,		0, ECX, 0, 0)		\
	X(topa_multiple_entries, 0, ECX, 1, 1)		\
	X(single_range_output,	0, ECX, 2, 2)		\
	X(output_subsys,	0, ECX, 3, 3)		\
	X(payloads_lip,		0, ECX, 31, 31)		\
	X(num_address_ranges,	1, EAX, 2, 0)		\
	X(mtc_periods,		1, EAX, 31, 16)		\
	X(cycle_thresholds,	1, EBX, 15, 0)		\
	X(psb_periods,		1, EBX, 31, 16)

#define PT_CAP_MEMBER(name, ...) u32 name;

/**
 * struct pt_caps - the fields of PT_CAPS(), and these
 * @nr_ranges: how many address ranges can be used
 * @max_nonturbo_ratio: for decoders, from MSR_PLATFORM_INFO
 * @tsc_art_num: for decoders, from CPUID leaf 0x15
 * @tsc_art_den: likewise
 * @needs_branch_en: erratum BDM106
 * @vmx_stops_trace: VMXON clears TraceEn, and RTIT_CTL is then read-only
 */
struct pt_caps {
	PT_CAPS(PT_CAP_MEMBER)
	u32 nr_ranges;
	u32 max_nonturbo_ratio;
	u32 tsc_art_num;
	u32 tsc_art_den;
	bool needs_branch_en;
	bool vmx_stops_trace;
};

extern struct pt_caps pt_caps;

int pt_caps_init(void);

#endif
