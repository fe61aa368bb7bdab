/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the format/ directory of a PMU, which names the bits of its config. */
#ifndef PTCAP_UTIL_TERMS_H
#define PTCAP_UTIL_TERMS_H

#include "libptcap/pmu.h"

/* A term takes these bits of config (word 0), config1 or config2. */
struct pmu_format {
	unsigned int word;
	uint64_t mask;
};

bool pmu_format(const char *pmu, const char *term, struct pmu_format *format);

/* Returns the names of the terms, sorted and joined by ", ". The caller frees it. */
char *pmu_terms(const char *pmu);

#endif
