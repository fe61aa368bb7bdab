/* SPDX-License-Identifier: GPL-2.0 */
/* Tells what PT can do on every CPU of a set, since the cores of a hybrid CPU differ. */
#ifndef PTCAP_RECORD_EVENTS_CPU_CAPS_H
#define PTCAP_RECORD_EVENTS_CPU_CAPS_H

#include "util/numbers.h"

struct cpu_cap {
	uint64_t bits;
	/* This is "CPU 3" if other CPUs have something else, and otherwise "this CPU". */
	char owner[24];
};

/*
 * In both functions, @name is a file of caps/ that holds bits, and an empty @cpus means all CPUs.
 */
uint64_t cpu_caps_common(const char *pmu, const char *name, const struct number_set *cpus);

/* Returns whether one of @cpus lacks some of @wanted, and if so sets @found to what it has. */
bool cpu_caps_lack(const char *pmu, const char *name, const struct number_set *cpus,
		   uint64_t wanted, struct cpu_cap *found);

#endif
