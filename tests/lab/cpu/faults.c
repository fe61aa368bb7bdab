// SPDX-License-Identifier: GPL-2.0
/* Each CPU draws from its own generator, so that one's faults do not depend on another's pace. */
#include "cpu.h"

static const struct {
	const char *name;
	unsigned int one_in;
	unsigned int min_bytes, max_bytes;
} kinds[NR_FAULTS] = {
	[FAULT_SKID] = { "skid", .one_in = 4 },
	[FAULT_LATE_PMI] = { "late-pmi", .one_in = 8 },
	/* A handler makes about ten accesses itself: much more often, and NMIs would never end. */
	[FAULT_NMI] = { "nmi", .one_in = 32 },
	[FAULT_OVERFLOW] = { "overflow", .min_bytes = 24 << 10, .max_bytes = 96 << 10 },
	[FAULT_ERROR] = { "error", .min_bytes = 48 << 10, .max_bytes = 144 << 10 },
	[FAULT_LOSE_MSRS] = { "lose-msrs" },
	[FAULT_CORRUPT] = { "corrupt", .min_bytes = 128, .max_bytes = 1024 },
	[FAULT_DROP] = { "drop", .min_bytes = 128, .max_bytes = 1024 },
	[FAULT_NO_KERNEL] = { "no-kernel" },
	[FAULT_FAST_MTC] = { "fast-mtc" },
	[FAULT_LONG_SKID] = { "long-skid" },
	[FAULT_LBR_MISS] = { "lbr-miss", .one_in = 4 },
	[FAULT_CUT_CYC] = { "cut-cyc" },
	[FAULT_GUEST_TSC] = { "guest-tsc" },
	[FAULT_EVERY_MTC] = { "every-mtc" },
	[FAULT_ATOMS_ONLY] = { "atoms-only" },
};

const char faults_usage[] =
	"misbehaviour is NAME[+NAME]...[:SEED], from none, all, skid, late-pmi, nmi, overflow, error, lose-msrs, corrupt, drop, no-kernel, fast-mtc, long-skid, lbr-miss, cut-cyc, guest-tsc, every-mtc and atoms-only";

_Atomic unsigned int faults_selected;
static _Atomic unsigned int selection, seed;

static bool add_fault(unsigned int *faults, const char *name)
{
	if (!g_ascii_strcasecmp(name, "all")) {
		*faults |= BIT(FAULT_CORRUPT) - 1;
		return true;
	}
	for (int fault = 0; fault < NR_FAULTS; fault++) {
		if (!g_ascii_strcasecmp(name, kinds[fault].name)) {
			*faults |= BIT(fault);
			return true;
		}
	}
	return !g_ascii_strcasecmp(name, "none");
}

bool faults_select(const char *spec)
{
	g_auto(GStrv) parts = g_strsplit(spec, ":", 2);
	g_auto(GStrv) names = g_strsplit(parts[0] ?: "", "+", 0);
	unsigned int faults = 0;
	guint64 number = 0;

	if (!names[0])
		return false;
	if (parts[1] &&
	    !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 0, UINT_MAX, &number, NULL))
		return false;
	for (char **name = names; *name; name++) {
		if (!add_fault(&faults, g_strstrip(*name)))
			return false;
	}
	seed = number;
	selection++;
	faults_selected = faults;
	return true;
}

static void schedule(struct cpu *cpu, enum fault fault)
{
	cpu->faults.due[fault] = cpu->stats[STAT_BYTES] +
		g_rand_int_range(cpu->faults.random, kinds[fault].min_bytes, kinds[fault].max_bytes);
}

static void follow_selection(struct cpu *cpu)
{
	struct faults *faults = &cpu->faults;

	if (faults->random && faults->selection == selection)
		return;
	faults->selection = selection;
	g_clear_pointer(&faults->random, g_rand_free);
	faults->random = g_rand_new_with_seed_array((guint32[]){ seed, cpu->index }, 2);
	for (int fault = 0; fault < NR_FAULTS; fault++) {
		if (kinds[fault].max_bytes)
			schedule(cpu, fault);
	}
}

unsigned int fault_random(struct cpu *cpu, unsigned int low, unsigned int high)
{
	follow_selection(cpu);
	return g_rand_int_range(cpu->faults.random, low, high);
}

bool fault_strikes(struct cpu *cpu, enum fault fault)
{
	return fault_selected(cpu, fault) && !fault_random(cpu, 0, kinds[fault].one_in);
}

bool erratum_strikes(struct cpu *cpu, enum trait erratum)
{
	return has_trait(cpu->profile, erratum) && !fault_random(cpu, 0, 2);
}

bool fault_is_due(struct cpu *cpu, enum fault fault)
{
	if (!fault_selected(cpu, fault))
		return false;
	follow_selection(cpu);
	if (cpu->stats[STAT_BYTES] < cpu->faults.due[fault])
		return false;
	schedule(cpu, fault);
	return true;
}
