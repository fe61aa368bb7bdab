/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPU this is, as CPUID tells it. */
#ifndef PTCAP_UTIL_CPU_H
#define PTCAP_UTIL_CPU_H

#include <stdbool.h>

struct cpu_id {
	char vendor[13];
	unsigned int family, model, stepping;
	bool virtual;
};

struct cpu_id cpu_identify(void);

#endif
