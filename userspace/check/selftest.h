/* SPDX-License-Identifier: GPL-2.0 */
/* Traces a known workload in several ways, and compares each trace with what ran. */
#ifndef PTCAP_CHECK_SELFTEST_H
#define PTCAP_CHECK_SELFTEST_H

#include <stddef.h>
#include <stdint.h>

#include "perfdata/records.h"

#define MAX_MEASUREMENTS 3

/* When a stage runs on several kinds of core, the highest of its verdicts counts. */
enum selftest_verdict {
	SELFTEST_UNSUPPORTED,	/* the CPU or the kernel lacks what the stage tests */
	SELFTEST_SKIPPED,	/* this user may not use it, or someone else is using it */
	SELFTEST_PASSED,
	SELFTEST_FAILED,
};

struct selftest_totals {
	uint64_t calls, decoded, bytes;
	size_t gaps, overflows;
};

struct measurement {
	/* @key names it in JSON. As text it is @before, @value and @after in a row. */
	const char *key, *before, *after;
	double value;
};

struct selftest_result {
	enum selftest_verdict verdict;
	/* Unless the stage has passed: the negative errno, and what error_text() said */
	int err;
	char *text;
	struct selftest_totals totals;
	struct measurement measurements[MAX_MEASUREMENTS];
	size_t nr_measurements;

	/* After a failure, the last trace, unless that would reveal kernel addresses */
	struct records trace;
	uint64_t config;
};

/* The name of each stage, and NULL after the last. */
const char *selftest_name(size_t stage);

/* Runs a stage on @cpu, and leaves the thread there. */
void selftest_run(size_t stage, int cpu, struct selftest_result *result);
void selftest_result_free(struct selftest_result *result);

#endif
