/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the instructions that run in chosen ranges of addresses, for benchmarks. */
#ifndef MODEL_COUNT_H
#define MODEL_COUNT_H

#include "base.h"

#define COUNT_MAX_RANGES 4096

struct range {
	u64 start, end;	/* @end is not part of it */
};

extern _Atomic size_t count_nr_ranges;

static inline bool count_active(void)
{
	return count_nr_ranges;
}

void count_select(const struct range *ranges, size_t count);
void count_block(struct cpu *cpu, u64 ip, unsigned int instructions);

#endif
