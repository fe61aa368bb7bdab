// SPDX-License-Identifier: GPL-2.0
/* The profiles. Family, model and the highest leaf are QEMU's: see the file "profiles". */
#include "profile.h"

#define PT_SKYLAKE (PT_CR3_FILTER | PT_PSB_CYC | PT_IP_FILTER | PT_MTC | \
		    PT_TOPA | PT_TOPA_MULTI | PT_SINGLE_RANGE)

#define SAPPHIRE_RAPIDS(profile_name, ranges) {			\
	.name = (profile_name),					\
	.pt = PT_SKYLAKE | PT_PTWRITE | PT_TNT_DISABLE,		\
	.address_ranges = (ranges),				\
	.mtc_periods = 0x249,					\
	.cyc_thresholds = 0x3f,					\
	.psb_periods = 0x3f,					\
	.pmu_version = 5,					\
	.counters = 8,						\
	.fixed_counters = 4,					\
	.arch_lbr = true,					\
}

static const struct profile profiles[] = {
	SAPPHIRE_RAPIDS("sapphirerapids", 2),
	/* As many address ranges as RTIT_CTL has fields for, and as many as CPUID can tell. */
	SAPPHIRE_RAPIDS("ranges4", 4),
	SAPPHIRE_RAPIDS("ranges7", 7),
	{
		.name = "skylake",
		.pt = PT_SKYLAKE,
		.address_ranges = 2,
		.mtc_periods = 0x249,
		.cyc_thresholds = 0x3fff,
		.psb_periods = 0x3f,
		.pmu_version = 4,
		.counters = 4,
		.fixed_counters = 3,
	}, {
		.name = "broadwell",
		.pt = PT_CR3_FILTER | PT_TOPA,
		.pmu_version = 3,
		.counters = 4,
		.fixed_counters = 3,
		.needs_branch_en = true,
		.vmx_excludes_pt = true,
	}, {
		.name = "none",
		.pmu_version = 4,
		.counters = 4,
		.fixed_counters = 3,
	},
};

const struct profile *profile_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
		if (!strcmp(name, profiles[i].name))
			return &profiles[i];
	}
	return NULL;
}

static struct cpuid pmu_leaf(const struct profile *profile)
{
	return (struct cpuid){
		.eax = 7 << 24 | 48 << 16 | profile->counters << 8 | profile->pmu_version,
		.ecx = profile->pmu_version >= 5 ? BIT(profile->fixed_counters) - 1 : 0,
		.edx = 48 << 5 | profile->fixed_counters,
	};
}

static struct cpuid pt_leaf(const struct profile *profile, u32 subleaf)
{
	if (subleaf == 0) {
		return (struct cpuid){
			.eax = !!profile->address_ranges,
			.ebx = profile->pt,
			.ecx = profile->pt >> 32,
		};
	}
	if (subleaf == 1) {
		return (struct cpuid){
			.eax = profile->mtc_periods << 16 | profile->address_ranges,
			.ebx = profile->psb_periods << 16 | profile->cyc_thresholds,
		};
	}
	return (struct cpuid){};
}

/* Amends QEMU's own answer. */
void profile_cpuid(const struct profile *profile, u32 leaf, u32 subleaf, struct cpuid *result)
{
	switch (leaf) {
	case 0x1:
		result->ecx |= profile->vmx_excludes_pt ? BIT(5) : 0;
		break;
	case 0x7:
		if (subleaf == 0) {
			result->ebx |= profile->pt ? BIT(25) : 0;
			result->edx |= profile->arch_lbr ? BIT(19) : 0;
		}
		break;
	case 0xa:
		*result = pmu_leaf(profile);
		break;
	case 0x14:
		*result = pt_leaf(profile, subleaf);
		break;
	case 0x15:
		/* No frequency: Linux would take it for that of QEMU's APIC timer. */
		if (profile->pt & PT_MTC)
			*result = (struct cpuid){ .eax = 2, .ebx = 2 * CRYSTAL_RATIO };
		break;
	case 0x1c:
		/* Depths 8, 16 and 32; CPL and branch filters, call stacks; branch types. */
		if (profile->arch_lbr)
			*result = (struct cpuid){ .eax = 0xb, .ebx = 0x7, .ecx = 0x4 };
		break;
	default:
		break;
	}
}
