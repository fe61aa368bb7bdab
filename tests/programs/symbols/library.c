// SPDX-License-Identifier: GPL-2.0
/* A library with two versions of one function, and two variants of another. */
#include "sample.h"

__asm__(".symver old_versioned, versioned@OLD\n"
	".symver new_versioned, versioned@@NEW");

void old_versioned(void)
{
}

void new_versioned(void)
{
}

void in_library(void)
{
}

void slow_variant(void)
{
}

void fast_variant(void)
{
}

static void (*choose(void))(void)
{
	__builtin_cpu_init();
	return __builtin_cpu_supports("avx2") ? fast_variant : slow_variant;
}

void chosen(void) __attribute__((ifunc("choose")));
