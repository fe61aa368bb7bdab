// SPDX-License-Identifier: GPL-2.0
/* Learns the offset of the guest's TSC by watching the guest read it. */
#include "clock.h"

static _Atomic int64_t offset;

u64 clock_host(void)
{
	return __builtin_ia32_rdtsc();
}

u64 clock_now(void)
{
	return clock_host() + offset;
}

/* The guest read its TSC between @host_before and now, which bounds the offset on both sides. */
void clock_learn(u64 host_before, u64 guest)
{
	int64_t least = guest - clock_host(), most = guest - host_before;

	if (offset < least)
		offset = least;
	else if (offset > most)
		offset = most;
}
