/* SPDX-License-Identifier: GPL-2.0 */
/* Traces a known workload in several ways, and compares each trace with what ran. */
#ifndef PTCAP_CHECK_SELFTEST_H
#define PTCAP_CHECK_SELFTEST_H

#include <stddef.h>
#include <stdint.h>

struct selftest_totals {
	uint64_t calls, decoded, bytes;
	size_t gaps, overflows;
};

/* The name of each stage, and NULL after the last. */
const char *selftest_name(size_t stage);

/* 0 if it passes. Otherwise it fail()s: with -EOPNOTSUPP if the CPU lacks what it tests. */
int selftest_run(size_t stage, struct selftest_totals *totals);

#endif
