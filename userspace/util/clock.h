/* SPDX-License-Identifier: GPL-2.0 */
/* Times as numbers of nanoseconds. */
#ifndef PTCAP_UTIL_CLOCK_H
#define PTCAP_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS	1000000
#define NS_PER_SECOND 1000000000

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

#endif
