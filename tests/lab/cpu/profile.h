/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of core that the model can be, as cpus.tsv and CPUID describe them. */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include "base.h"

/* CPUID.(14H,0):EBX */
#define PT_CR3_FILTER		BIT(0)
#define PT_PSB_CYC		BIT(1)
#define PT_IP_FILTER		BIT(2)
#define PT_MTC			BIT(3)
#define PT_PTWRITE		BIT(4)
#define PT_POWER_EVENTS		BIT(5)
#define PT_EVENT_TRACE		BIT(7)
#define PT_TNT_DISABLE		BIT(8)
/* CPUID.(14H,0):ECX, in the upper half */
#define PT_TOPA			BIT(32)
#define PT_TOPA_MULTI		BIT(33)
#define PT_SINGLE_RANGE		BIT(34)
#define PT_LIP			BIT(63)

/* CPUID.1AH:EAX[31:24] */
#define CORE_TYPE_ATOM		0x20
#define CORE_TYPE_CORE		0x40

#define PHYSICAL_BITS		40
#define BUS_RATIO		24
#define MAX_KINDS		4

/* What CPUID's leaves in the table do not tell. The errata have Intel's names. */
enum trait {
	BDM70,		/* a PSB+ just before a TIP.PGE has a MODE.Exec and a FUP */
	BDM106,		/* tracing without BranchEn faults */
	SKD007,		/* an OVF may cut a CYC short */
	SKD010,		/* the FUP after an OVF may be dropped */
	SKL014,		/* a direct jump or call that leaves a filter's range has no IP in its TIP.PGD */
	APL11,		/* an OVF may be followed by a TIP.PGD */
	APL12,		/* an OVF outside a filter's range is followed by a FUP */
	NO_VMX_TRACE,	/* VMX operation excludes PT */
	EIBRS,		/* Linux needs no retpolines, and so uses the thunks against ITS */
	NR_TRAITS
};

struct cpuid {
	u32 eax, ebx, ecx, edx;
};

struct profile {
	bool hybrid;
	struct cpuid core_leaf, pmu_leaf, pt_leaves[2], lbr_leaf, tsc_leaf;
	u32 traits;

	/* The rest follows from those. */
	u32 core_type;		/* CORE_TYPE_*, or 0 */
	u64 pt;			/* PT_*, or 0 without PT */
	u32 address_ranges;	/* as CPUID tells it */
	u32 mtc_periods;	/* bitmaps of the encodings that RTIT_CTL accepts */
	u32 cyc_thresholds;
	u32 psb_periods;
	u32 crystal_ratio;	/* TSC ticks per crystal tick */
	u32 pmu_version;
	u32 counters;
	u32 fixed_counters;
	bool arch_lbr;
};

static inline bool has_trait(const struct profile *profile, enum trait trait)
{
	return profile->traits & BIT(trait);
}

/* Reads the rows of @name from the file @table. Returns how many there are, or 0 if it cannot. */
unsigned int profile_load(const char *table, const char *name, struct profile kinds[MAX_KINDS]);
/* Amends QEMU's own answer. */
void profile_cpuid(const struct profile *profile, u32 leaf, u32 subleaf, struct cpuid *result);

#endif
