// SPDX-License-Identifier: GPL-2.0
/* Reads cpus.tsv, and answers CPUID from it. Family, model and the highest leaf are QEMU's. */
#include "cpu.h"

/* The fast counter of a TMA packet has nine bits. */
#define MAX_CRYSTAL_RATIO 512

enum column {
	COLUMN_NAME,
	COLUMN_HYBRID = 4,
	COLUMN_CORE,
	COLUMN_PMU,
	COLUMN_PT_0,
	COLUMN_PT_1,
	COLUMN_LBR,
	COLUMN_TSC,
	COLUMN_TRAITS,
	COLUMN_DUMP,
	NR_COLUMNS
};

static const char *const trait_names[NR_TRAITS] = {
	[BDM70] = "bdm70", [BDM106] = "bdm106", [SKD007] = "skd007", [SKD010] = "skd010",
	[SKL014] = "skl014", [APL11] = "apl11", [APL12] = "apl12",
	[NO_VMX_TRACE] = "no-vmx-trace", [EIBRS] = "eibrs",
};

static struct cpuid parse_leaf(char *text)
{
	u32 registers[4];

	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
		registers[i] = g_ascii_strtoull(text, &text, 16);
	return (struct cpuid){ registers[0], registers[1], registers[2], registers[3] };
}

static bool parse_traits(const char *text, u32 *traits)
{
	g_auto(GStrv) names = g_strsplit(text, ",", 0);

	for (int trait = 0; trait < NR_TRAITS; trait++) {
		if (g_strv_contains((const char *const *)names, trait_names[trait]))
			*traits |= BIT(trait);
	}
	return !strcmp(text, "-") || (guint)__builtin_popcount(*traits) == g_strv_length(names);
}

/* The emulated core is slow, so its crystal is slowed too, by as much as the packets allow. */
static void scale_crystal(struct profile *profile)
{
	struct cpuid *leaf = &profile->tsc_leaf;

	profile->crystal_ratio = MAX_CRYSTAL_RATIO;
	if (!leaf->eax)
		return;
	leaf->ebx *= MAX_CRYSTAL_RATIO * leaf->eax / leaf->ebx;
	profile->crystal_ratio = leaf->ebx / leaf->eax;
	/* The TSC is the host's, so the real crystal's frequency would be wrong. */
	leaf->ecx = 0;
}

static void derive(struct profile *profile)
{
	const struct cpuid *pt = profile->pt_leaves;

	profile->core_type = profile->core_leaf.eax >> 24;
	profile->pt = (u64)pt[0].ecx << 32 | pt[0].ebx;
	profile->address_ranges = FIELD(BITS(2, 0), pt[1].eax);
	profile->mtc_periods = pt[1].eax >> 16;
	profile->cyc_thresholds = FIELD(BITS(15, 0), pt[1].ebx);
	profile->psb_periods = pt[1].ebx >> 16;
	profile->pmu_version = FIELD(BITS(7, 0), profile->pmu_leaf.eax);
	profile->counters = FIELD(BITS(15, 8), profile->pmu_leaf.eax);
	profile->fixed_counters = FIELD(BITS(4, 0), profile->pmu_leaf.edx);
	/* A hybrid's leaf tells what all of its cores have, and Linux knows that these have more. */
	if (profile->hybrid && profile->core_type == CORE_TYPE_CORE) {
		profile->counters = 8;
		profile->fixed_counters = 4;
	}
	profile->arch_lbr = profile->lbr_leaf.eax;
	scale_crystal(profile);
}

static bool parse_row(char **columns, struct profile *profile)
{
	*profile = (struct profile){
		.hybrid = !strcmp(columns[COLUMN_HYBRID], "1"),
		.core_leaf = parse_leaf(columns[COLUMN_CORE]),
		.pmu_leaf = parse_leaf(columns[COLUMN_PMU]),
		.pt_leaves = { parse_leaf(columns[COLUMN_PT_0]), parse_leaf(columns[COLUMN_PT_1]) },
		.lbr_leaf = parse_leaf(columns[COLUMN_LBR]),
		.tsc_leaf = parse_leaf(columns[COLUMN_TSC]),
	};
	derive(profile);
	return parse_traits(columns[COLUMN_TRAITS], &profile->traits);
}

unsigned int profile_load(const char *table, const char *name, struct profile kinds[MAX_KINDS])
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	unsigned int count = 0;

	if (!g_file_get_contents(table, &text, NULL, NULL))
		return 0;
	lines = g_strsplit(text, "\n", 0);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) columns = g_strsplit(*line, "\t", 0);

		if (g_strcmp0(columns[COLUMN_NAME], name) != 0)
			continue;
		if (g_strv_length(columns) != NR_COLUMNS || count == MAX_KINDS ||
		    !parse_row(columns, &kinds[count]))
			return 0;
		count++;
	}
	return count;
}

static void amend_features(const struct profile *profile, struct cpuid *result)
{
	result->ebx |= profile->pt ? BIT(25) : 0;
	result->edx |= profile->hybrid ? BIT(15) : 0;
	result->edx |= profile->arch_lbr ? BIT(19) : 0;
	/* These are IA32_SPEC_CTRL and IA32_ARCH_CAPABILITIES. */
	result->edx |= has_trait(profile, EIBRS) ? BIT(26) | BIT(29) : 0;
}

void profile_cpuid(const struct profile *profile, u32 leaf, u32 subleaf, struct cpuid *result)
{
	switch (leaf) {
	case 0x1:
		result->ecx |= has_trait(profile, NO_VMX_TRACE) ? BIT(5) : 0;
		break;
	case 0x7:
		if (subleaf == 0)
			amend_features(profile, result);
		break;
	case 0xa:
		*result = profile->pmu_leaf;
		break;
	case 0x14:
		*result = subleaf < 2 ? profile->pt_leaves[subleaf] : (struct cpuid){};
		break;
	case 0x15:
		/* Early in its boot Linux would set its clocks by this, and QEMU's do not follow it. */
		*result = machine.pmu_probed ? profile->tsc_leaf : (struct cpuid){};
		break;
	case 0x1a:
		*result = profile->core_leaf;
		break;
	case 0x1c:
		*result = profile->lbr_leaf;
		break;
	default:
		break;
	}
}
