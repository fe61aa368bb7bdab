// SPDX-License-Identifier: GPL-2.0
#include "probes/percentiles.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"
#include "util/numbers.h"

/*
 * A threshold is set once there are enough calls to expect CALLS_ABOVE_TO_ARM of them above it,
 * and at least LEAST_CALLS_TO_ARM in all.
 */
#define CALLS_ABOVE_TO_ARM	2
#define LEAST_CALLS_TO_ARM	50
/*
 * A call's weight falls to about a third once MEMORY_NS have passed and there have been enough
 * newer calls to expect CALLS_ABOVE_REMEMBERED of them above the threshold. Both are needed, so
 * neither a burst nor a quiet hour wipes out what is usual.
 */
#define CALLS_ABOVE_REMEMBERED	20
#define MEMORY_NS		(10.0 * NS_PER_SECOND)

struct threshold {
	double percent;
	uint64_t updated_at;
	struct histogram seen;
	double weights[NR_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t duration_ns)
{
	histogram->buckets[bucket_of(duration_ns)]++;
	histogram->max_ns = MAX(histogram->max_ns, duration_ns);
}

static uint64_t count_from(const struct histogram *histogram, unsigned int bucket)
{
	uint64_t count = 0;

	while (bucket < NR_BUCKETS)
		count += histogram->buckets[bucket++];
	return count;
}

uint64_t histogram_count(const struct histogram *histogram)
{
	return count_from(histogram, 0);
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	uint64_t count = histogram_count(histogram), below = 0;

	for (unsigned int bucket = 0; count && bucket < NR_BUCKETS - 1; bucket++) {
		below += histogram->buckets[bucket];
		if (below && 100.0 * below >= percent * count)
			return MIN((bucket_start(bucket) + bucket_start(bucket + 1)) / 2,
				   histogram->max_ns);
	}
	return histogram->max_ns;
}

struct call_timing histogram_place(const struct histogram *histogram, uint64_t duration_ns)
{
	return (struct call_timing){ .calls = histogram_count(histogram),
				     .as_slow = count_from(histogram, bucket_of(duration_ns)),
				     .p50_ns = histogram_percentile(histogram, 50),
				     .p99_ns = histogram_percentile(histogram, 99),
				     .max_ns = MAX(histogram->max_ns, duration_ns) };
}

struct threshold *threshold_new(double percent)
{
	struct threshold *threshold = xcalloc(1, sizeof(*threshold));

	threshold->percent = percent;
	return threshold;
}

void threshold_free(struct threshold *threshold)
{
	free(threshold);
}

static double share_above(double percent)
{
	return (100 - percent) / 100;
}

uint64_t threshold_calls_needed(double percent)
{
	return MAX((uint64_t)(CALLS_ABOVE_TO_ARM / share_above(percent) + 0.5), LEAST_CALLS_TO_ARM);
}

/*
 * The threshold must be an edge of the bucket that holds the percentile. It is the lower edge, so
 * that the bucket's calls fire, unless that more than doubles the share of calls that fire, as it
 * would where most calls take the same time.
 */
static uint64_t choose_edge(const struct threshold *threshold, double total)
{
	double allowed = total * share_above(threshold->percent), above = 0;
	unsigned int bucket = NR_BUCKETS - 1;

	for (; bucket && above + threshold->weights[bucket] <= allowed; bucket--)
		above += threshold->weights[bucket];
	if (above + threshold->weights[bucket] > MIN(2 * allowed, (total + allowed) / 2))
		bucket++;
	return MAX(bucket_start(bucket), 1);
}

uint64_t threshold_update(struct threshold *threshold, const struct histogram *histogram, uint64_t now)
{
	uint64_t count = histogram_count(histogram), added = count - histogram_count(&threshold->seen);
	double by_calls = added * share_above(threshold->percent) / CALLS_ABOVE_REMEMBERED;
	double age = MIN(by_calls, (now - threshold->updated_at) / MEMORY_NS), total = 0;

	for (unsigned int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		threshold->weights[bucket] /= 1 + age;
		threshold->weights[bucket] += histogram->buckets[bucket] - threshold->seen.buckets[bucket];
		total += threshold->weights[bucket];
	}
	threshold->seen = *histogram;
	/* Time with no calls ages the weights only once the next call has come. */
	if (added)
		threshold->updated_at = now;
	return count < threshold_calls_needed(threshold->percent) ? 0 : choose_edge(threshold, total);
}
