/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_WORKLOADS_WANDER_H
#define PTCAP_WORKLOADS_WANDER_H

#include <err.h>
#include <sched.h>
#include <unistd.h>

/* Sleep, then move to another CPU. */
static inline void wander(void)
{
	static int nr_cpus;
	cpu_set_t next;

	if (!nr_cpus)
		nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	usleep(1);
	CPU_ZERO(&next);
	CPU_SET((sched_getcpu() + 1) % nr_cpus, &next);
	if (sched_setaffinity(0, sizeof(next), &next))
		err(1, "cannot migrate");
}

#endif
