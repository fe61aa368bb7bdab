// SPDX-License-Identifier: GPL-2.0
#include "check/cores.h"

#include <cpuid.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

#define MAX_CPUS	8192
#define FEATURE_HYBRID	(1U << 15)
#define KIND_ATOM	0x20

bool cores_move_to(int cpu)
{
	cpu_set_t one[MAX_CPUS / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(one), one);
	return !sched_setaffinity(0, sizeof(one), one);
}

static struct core describe_this_core(int cpu)
{
	struct core core = { .cpu = cpu, .leaves = {
		[LEAF_MODEL] = { .leaf = 0x1 }, [LEAF_FEATURES] = { .leaf = 0x7 },
		[LEAF_PMU] = { .leaf = 0xa }, [LEAF_PT] = { .leaf = 0x14 },
		[LEAF_PT_1] = { .leaf = 0x14, .subleaf = 1 }, [LEAF_CLOCK] = { .leaf = 0x15 },
		[LEAF_KIND] = { .leaf = 0x1a }, [LEAF_LBR] = { .leaf = 0x1c },
	} };

	for (struct cpuid_leaf *at = core.leaves; at < core.leaves + NR_CORE_LEAVES; at++)
		__get_cpuid_count(at->leaf, at->subleaf, &at->eax, &at->ebx, &at->ecx, &at->edx);
	if (core.leaves[LEAF_FEATURES].edx & FEATURE_HYBRID)
		core.kind = core.leaves[LEAF_KIND].eax >> 24 == KIND_ATOM ? "E-core" : "P-core";
	return core;
}

/* Compares the leaves from LEAF_PT on. Earlier ones differ even within a kind, as by APIC ID. */
static bool is_new_kind(const struct core *core, const struct core *known, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!memcmp(&core->leaves[LEAF_PT], &known[i].leaves[LEAF_PT],
			    (NR_CORE_LEAVES - LEAF_PT) * sizeof(core->leaves[0])))
			return false;
	return true;
}

int cores_find(struct core **cores, size_t *count)
{
	struct number_set cpus = { 0 };
	int err = online_cpus(&cpus);

	*cores = NULL;
	*count = 0;
	for (size_t i = 0; !err && i < cpus.count; i++) {
		struct core core;

		if (!cores_move_to(cpus.items[i]))
			continue;
		core = describe_this_core(cpus.items[i]);
		if (is_new_kind(&core, *cores, *count))
			*ARRAY_APPEND(*cores, *count) = core;
	}
	if (!err && !*count)
		err = fail(errno, "cannot choose a CPU to run on: %m");
	free(cpus.items);
	return err;
}
