// SPDX-License-Identifier: GPL-2.0
/* A library with two versions of one function. */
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
