// SPDX-License-Identifier: GPL-2.0
#include "cli/timing_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/print.h"
#include "util/numbers.h"

#define NR_ROWS	(NR_BUCKETS / BUCKETS_PER_DOUBLING)
#define BAR	"########################################"

void timing_print_threshold(const struct timing *timing, bool is_first)
{
	char *spec = printable(timing->spec->text);

	fprintf(stderr, "ptcap: %s %s %s, after %" PRIu64 " calls\n", spec,
		is_first ? "is armed at" : "has moved to", DURATION_TEXT(timing->threshold_ns),
		histogram_count(&timing->histogram));
	free(spec);
}

static void print_rows(const struct histogram *histogram)
{
	uint64_t rows[NR_ROWS] = { 0 }, most = 1;

	for (unsigned int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		rows[bucket / BUCKETS_PER_DOUBLING] += histogram->buckets[bucket];
		most = MAX(most, rows[bucket / BUCKETS_PER_DOUBLING]);
	}
	for (unsigned int row = 0; row < NR_ROWS; row++) {
		uint64_t start = bucket_start(row * BUCKETS_PER_DOUBLING);
		uint64_t end = bucket_start((row + 1) * BUCKETS_PER_DOUBLING);

		if (row == NR_ROWS - 1)
			end = MAX(end, histogram->max_ns);
		if (rows[row])
			fprintf(stderr, "  %9s to %-9s %10" PRIu64 "  %.*s\n", DURATION_TEXT(start),
				DURATION_TEXT(end), rows[row],
				(int)howmany(rows[row] * (sizeof(BAR) - 1), most), BAR);
	}
}

static void print_percentiles(const struct timing *timing, uint64_t count)
{
	const struct histogram *histogram = &timing->histogram;

	fprintf(stderr, "%" PRIu64 " %s%s, p50 %s", count, timing->spec->kind == SPEC_SPAN ? "span" : "call",
		count == 1 ? "" : "s", DURATION_TEXT(histogram_percentile(histogram, 50)));
	/* With fewer calls, a percentile would only repeat the maximum. */
	if (count >= 10)
		fprintf(stderr, ", p90 %s", DURATION_TEXT(histogram_percentile(histogram, 90)));
	if (count >= 100)
		fprintf(stderr, ", p99 %s", DURATION_TEXT(histogram_percentile(histogram, 99)));
	if (count >= 1000)
		fprintf(stderr, ", p99.9 %s", DURATION_TEXT(histogram_percentile(histogram, 99.9)));
	fprintf(stderr, ", max %s", DURATION_TEXT(histogram->max_ns));
	if (timing->spec->percentile && !timing->threshold_ns)
		fprintf(stderr, "; it was never armed, which takes %" PRIu64,
			threshold_calls_needed(timing->spec->percentile));
	fputc('\n', stderr);
}

void timing_print_histogram(const struct timing *timing)
{
	uint64_t count = histogram_count(&timing->histogram);
	char *spec = printable(timing->spec->text);
	bool is_span = timing->spec->kind == SPEC_SPAN;

	fprintf(stderr, "ptcap: %s: ", spec);
	free(spec);
	if (count)
		print_percentiles(timing, count);
	else if (timing->has_begun)
		fputs(is_span ? "no span has ended\n" : "no call has returned\n", stderr);
	else
		fputs(is_span ? "its start was never reached\n" : "the function was never called\n", stderr);
	print_rows(&timing->histogram);
}
