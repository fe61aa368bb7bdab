// SPDX-License-Identifier: GPL-2.0
/* The self-test's verdict on a decoded trace, given what ran. */
#include <stdlib.h>

#include "check/calls.h"
#include "check/workload.h"
#include "unit.h"
#include "util/array.h"
#include "util/error.h"

#define RAN "0123456701"

/* A space is a gap. The message is NULL for a trace that is right. */
static const struct {
	const char *seen, *message;
} traces[] = {
	{ RAN, NULL },
	{ "0123 ", NULL },
	{ " 6701", NULL },
	{ " 01", NULL },
	{ "01  45 01", NULL },
	{ "0123 3456701", NULL },
	{ "", "ends after 0 of 10" },
	{ "012345670", "ends after 9 of 10" },
	{ "123456701", "departs from the program after 0" },
	{ "012356701", "departs from the program after 4" },
	{ "0123446701", "departs from the program after 5" },
	{ RAN "2", "departs from the program after 10" },
	{ "01 46 01", "2 calls after a gap" },
	{ "01 456", "3 calls after a gap" },
	{ "0123 23456701", "8 calls after a gap" },
	{ " 56 23 ", "2 calls after a gap" },
	{ " 7" RAN, "11 calls after a gap" },
};

static struct calls parse(const char *text)
{
	struct calls calls = { 0 };

	for (; *text; text++)
		calls_add(&calls, *text == ' ' ? CALLS_GAP : *text - '0');
	return calls;
}

START_TEST(calls_may_be_missing_only_at_a_gap)
{
	struct calls ran = parse(RAN), seen = parse(traces[_i].seen);
	int err = calls_compare(&ran, &seen);

	ck_assert_msg(!err == !traces[_i].message, "'%s': %s", traces[_i].seen, error_text());
	ck_assert_msg(!err || strstr(error_text(), traces[_i].message), "%s", error_text());
	free(seen.items);
	free(ran.items);
}
END_TEST

static int compare_runs(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* If a run of calls came twice, trace from an earlier lap of a ring could pass for new. */
START_TEST(no_run_of_16_calls_comes_twice)
{
	enum { STEPS = 100000 };
	static uint64_t runs[STEPS];

	for (uint32_t step = 0; step < STEPS; step++)
		for (uint32_t i = 0; i < 16; i++)
			runs[step] = runs[step] << 3 | workload_leaf_of(step + i);
	qsort(runs, STEPS, sizeof(*runs), compare_runs);
	for (size_t i = 1; i < STEPS; i++)
		if (runs[i] == runs[i - 1])
			ck_abort_msg("a run repeats");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, calls_may_be_missing_only_at_a_gap, 0, ARRAY_SIZE(traces));
	tcase_add_test(tests, no_run_of_16_calls_comes_twice);
}
