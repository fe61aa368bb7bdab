/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's TSC, which is the host's plus an offset that QEMU does not tell. */
#ifndef MODEL_CLOCK_H
#define MODEL_CLOCK_H

#include "base.h"

/* How many of a CPU's RDTSCs are watched after each reset. */
#define CLOCK_SAMPLES 2000
/* Later, one read in so many: QEMU moves the offset whenever the host's TSC seems to go back. */
#define CLOCK_RECHECK 16

u64 clock_host(void);
u64 clock_now(void);
void clock_learn(u64 host_before, u64 guest);

#endif
