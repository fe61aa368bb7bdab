/* SPDX-License-Identifier: GPL-2.0 */
/* Integer types and bit fields, as the SDM's tables need them. */
#ifndef MODEL_BASE_H
#define MODEL_BASE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef unsigned long long u64;

#define BIT(n)			(1ULL << (n))
#define BITS(high, low)		((~0ULL >> (63 - (high))) & (~0ULL << (low)))
#define FIELD(mask, value)	(((value) & (mask)) >> __builtin_ctzll(mask))

struct cpu;

/* What became of an access to an MSR. */
enum msr_result {
	MSR_UNKNOWN,	/* not this unit's */
	MSR_DONE,
	MSR_FAULT,	/* raise #GP */
};

static inline u64 canonical(u64 address)
{
	return (int64_t)(address << 16) >> 16;
}

#endif
