/* SPDX-License-Identifier: GPL-2.0 */
/* Random choices that follow from a test's seed. */
#ifndef PTCAP_TESTS_UNIT_SEEDS_H
#define PTCAP_TESTS_UNIT_SEEDS_H

#include <stdbool.h>
#include <stdlib.h>

/* The environment can ask for more seeds than a test's @usual count. */
static inline int nr_seeds(int usual)
{
	const char *text = getenv("PTCAP_SEEDS");

	return text ? (int)strtol(text, NULL, 10) : usual;
}

static inline void use_seed(int seed)
{
	srand48(seed);
}

static inline unsigned int below(unsigned int limit)
{
	return lrand48() % limit;
}

static inline bool one_in(unsigned int count)
{
	return !below(count);
}

#endif
