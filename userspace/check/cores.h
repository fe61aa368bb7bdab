/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the kinds of core that this process can run on. A hybrid CPU has two or three. */
#ifndef PTCAP_CHECK_CORES_H
#define PTCAP_CHECK_CORES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUID leaves that describe a core */
enum core_leaf {
	LEAF_MODEL, LEAF_FEATURES, LEAF_PMU, LEAF_PT, LEAF_PT_1, LEAF_CLOCK, LEAF_KIND, LEAF_LBR,
	NR_CORE_LEAVES
};

struct cpuid_leaf {
	uint32_t leaf, subleaf;
	uint32_t eax, ebx, ecx, edx;
};

struct core {
	int cpu;		/* the first of its kind */
	const char *kind;	/* "P-core" or "E-core" on a hybrid, and otherwise NULL */
	struct cpuid_leaf leaves[NR_CORE_LEAVES];
};

/* Sets @cores, which the caller frees, and @count. This moves the thread. */
int cores_find(struct core **cores, size_t *count);

/* Pins the thread. It fails, with errno, for a CPU outside the process's cpuset. */
bool cores_move_to(int cpu);

#endif
