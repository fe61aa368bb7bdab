// SPDX-License-Identifier: GPL-2.0
/* Histograms against the sorted durations of seeded loads, and the thresholds that follow them. */
#include <stdlib.h>

#include "probes/percentiles.h"
#include "unit.h"
#include "util/array.h"
#include "util/clock.h"

#define NR_CALLS 20000

static unsigned int seed;

/* From @least to 2^@doublings times that, with as many calls in each doubling */
static uint64_t draw(uint64_t least, unsigned int doublings)
{
	uint64_t start = least << rand_r(&seed) % doublings;

	return start + (uint64_t)(start * (rand_r(&seed) / (RAND_MAX + 1.0)));
}

START_TEST(buckets_tile_all_durations)
{
	for (unsigned int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		ck_assert_uint_eq(bucket_of(bucket_start(bucket)), bucket);
		ck_assert_uint_eq(bucket_of(bucket_start(bucket + 1) - 1), bucket);
	}
	ck_assert_uint_eq(bucket_of(UINT64_MAX), NR_BUCKETS - 1);
}
END_TEST

static int compare(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

START_TEST(percentiles_are_those_of_the_calls)
{
	static const int permilles[] = { 10, 500, 900, 990, 999, 1000 };
	static uint64_t durations[NR_CALLS];
	struct histogram histogram = { 0 };

	seed = _i;
	for (size_t i = 0; i < NR_CALLS; i++) {
		durations[i] = draw(100 << _i % 8, 1 + _i);
		histogram_add(&histogram, durations[i]);
	}
	qsort(durations, NR_CALLS, sizeof(*durations), compare);
	for (size_t i = 0; i < ARRAY_SIZE(permilles); i++) {
		size_t rank = NR_CALLS * permilles[i] / 1000;
		double exact = durations[rank - 1];

		ck_assert_double_eq_tol(histogram_percentile(&histogram, permilles[i] / 10.0), exact,
					0.016 * exact);
	}
}
END_TEST

struct load {
	struct threshold *threshold;
	struct histogram histogram;
	uint64_t now, threshold_ns;
};

/* Runs for @seconds with 1,000 calls in each, and returns the share of them that fired. */
static double run(struct load *load, int seconds, uint64_t least, unsigned int doublings)
{
	int fired = 0;

	for (int call = 1; call <= seconds * 1000; call++) {
		uint64_t duration = doublings ? draw(least, doublings) : least;

		histogram_add(&load->histogram, duration);
		fired += load->threshold_ns && duration > load->threshold_ns;
		load->now += NS_PER_MS;
		if (call % 100 == 0)
			load->threshold_ns = threshold_update(load->threshold, &load->histogram, load->now);
	}
	return fired / (seconds * 1000.0);
}

START_TEST(a_threshold_follows_the_load_up_and_down)
{
	static const uint64_t loads[] = { 10000, 1000000, 3000 };
	struct load load = { .threshold = threshold_new(99) };

	seed = _i;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		run(&load, 90, loads[i], 4);
		ck_assert_double_eq_tol(run(&load, 30, loads[i], 4), 0.0125, 0.005);
	}
	threshold_free(load.threshold);
}
END_TEST

START_TEST(a_threshold_waits_for_enough_calls)
{
	struct load load = { .threshold = threshold_new(99.9) };

	run(&load, 1, 1000, 2);
	ck_assert_uint_eq(load.threshold_ns, 0);
	run(&load, 1, 1000, 2);
	ck_assert_uint_gt(load.threshold_ns, 0);
	threshold_free(load.threshold);
}
END_TEST

START_TEST(calls_that_are_all_alike_do_not_fire)
{
	struct load load = { .threshold = threshold_new(_i ? 99 : 50) };

	ck_assert(run(&load, 5, 1234567, 0) == 0);
	ck_assert(run(&load, 1, 1300000, 0) > 0);
	threshold_free(load.threshold);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, buckets_tile_all_durations);
	tcase_add_loop_test(tests, percentiles_are_those_of_the_calls, 0, 24);
	tcase_add_loop_test(tests, a_threshold_follows_the_load_up_and_down, 0, 3);
	tcase_add_test(tests, a_threshold_waits_for_enough_calls);
	tcase_add_loop_test(tests, calls_that_are_all_alike_do_not_fire, 0, 2);
}
