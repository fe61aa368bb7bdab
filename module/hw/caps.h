/* SPDX-License-Identifier: GPL-2.0 */
/* What PT can do on each CPU, and on all of them. The cores of a hybrid differ. */
#ifndef PTCAP_CAPS_H
#define PTCAP_CAPS_H

#include <linux/types.h>

/* RTIT_CTL has fields for four address ranges, whatever CPUID may say. */
#define PT_MAX_RANGES 4

/*
 * X(name in sysfs, subleaf of CPUID leaf 0x14, register, high bit, low bit, kind). The kind says
 * how the values of several CPUs combine: BITS lists features, so they are ANDed; of a COUNT the
 * least is taken; and a FACT is nothing that an event can ask for, so any one will do.
 */
#define PT_CAPS(X)					\
	X(max_subleaf,		0, EAX, 31, 0, FACT)	\
	X(cr3_filtering,	0, EBX, 0, 0, BITS)	\
	X(psb_cyc,		0, EBX, 1, 1, BITS)	\
	X(ip_filtering,		0, EBX, 2, 2, BITS)	\
	X(mtc,			0, EBX, 3, 3, BITS)	\
	X(ptwrite,		0, EBX, 4, 4, BITS)	\
	X(power_event_trace,	0, EBX, 5, 5, BITS)	\
	X(event_trace,		0, EBX, 7, 7, BITS)	\
	X(tnt_disable,		0, EBX, 8, 8, BITS)	\
	X(topa_output,		0, ECX, 0, 0, BITS)	\
	X(topa_multiple_entries, 0, ECX, 1, 1, BITS)	\
	X(single_range_output,	0, ECX, 2, 2, BITS)	\
	X(output_subsys,	0, ECX, 3, 3, BITS)	\
	X(payloads_lip,		0, ECX, 31, 31, FACT)	\
	X(num_address_ranges,	1, EAX, 2, 0, COUNT)	\
	X(mtc_periods,		1, EAX, 31, 16, BITS)	\
	X(cycle_thresholds,	1, EBX, 15, 0, BITS)	\
	X(psb_periods,		1, EBX, 31, 16, BITS)

#define PT_CAP_MEMBER(name, ...) u32 name;

/**
 * struct pt_caps - a u32 for each name in PT_CAPS(), and the members below
 * @nr_ranges: how many address ranges can be used
 * @max_nonturbo_ratio: for decoders, from MSR_PLATFORM_INFO
 * @tsc_art_num: for decoders, from CPUID leaf 0x15
 * @tsc_art_den: likewise
 * @needs_branch_en: the CPU cannot trace with BranchEn clear (erratum BDM106)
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

/* What the CPUs that were online at load have in common. A CPU that has less is never used. */
extern struct pt_caps pt_caps;

int pt_caps_init(void);
void pt_caps_exit(void);

/* Return: NULL if @cpu is -1, or has not been online since the module was loaded. */
const struct pt_caps *pt_caps_of(int cpu);

/* Return: whether this CPU has all of pt_caps. */
bool pt_caps_suffice(void);

#endif
