// SPDX-License-Identifier: GPL-2.0
/* A second function of a name that program.c has too. */
#include "sample.h"

static void twin(void)
{
}

void call_other_twin(void)
{
	twin();
}
