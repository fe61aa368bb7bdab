/* SPDX-License-Identifier: GPL-2.0 */
/* The CPUs that the model can be, and how CPUID describes them. */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include "base.h"

/* CPUID.(14H,0):EBX */
#define PT_CR3_FILTER		BIT(0)
#define PT_PSB_CYC		BIT(1)
#define PT_IP_FILTER		BIT(2)
#define PT_MTC			BIT(3)
#define PT_PTWRITE		BIT(4)
#define PT_TNT_DISABLE		BIT(8)
/* CPUID.(14H,0):ECX, in the upper half */
#define PT_TOPA			BIT(32)
#define PT_TOPA_MULTI		BIT(33)
#define PT_SINGLE_RANGE		BIT(34)

#define PHYSICAL_BITS		40
#define BUS_RATIO		24
/* TSC ticks per crystal tick. Slower than any real crystal, as the emulated core is too. */
#define CRYSTAL_RATIO		500

struct profile {
	const char *name;
	u64 pt;			/* PT_*, or 0 without PT */
	u32 address_ranges;	/* as CPUID tells it */
	u32 mtc_periods;	/* bitmaps of the encodings that RTIT_CTL accepts */
	u32 cyc_thresholds;
	u32 psb_periods;
	u32 pmu_version;
	u32 counters;
	u32 fixed_counters;
	bool arch_lbr;
	bool needs_branch_en;	/* erratum BDM106 */
	bool vmx_excludes_pt;
};

struct cpuid {
	u32 eax, ebx, ecx, edx;
};

const struct profile *profile_find(const char *name);
void profile_cpuid(const struct profile *profile, u32 leaf, u32 subleaf, struct cpuid *result);

#endif
