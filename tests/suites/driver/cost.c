// SPDX-License-Identifier: GPL-2.0
/*
 * What a switch and a PMI cost, as the model counts it. Each case prints RTIT
 * writes, RTIT reads, and the instructions in the ranges given to "labctl count".
 */
#include <sys/resource.h>

#include "tracer.h"

struct cost {
	long writes, reads, instructions, pmis, switches;
};

/* One answer gives every count, or a PMI between two answers would be in only some of them. */
static struct cost cost_so_far(void)
{
	const char *stats = ask_model("stats");
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (struct cost){
		.writes = total_in(stats, "rtit_writes"),
		.reads = total_in(stats, "rtit_reads"),
		.instructions = total_in(stats, "instructions"),
		.pmis = total_in(stats, "pmis"),
		.switches = usage.ru_nvcsw + usage.ru_nivcsw,
	};
}

/* The arguments are the AUX size in KiB and the watermark; one of a page gives single pages. */
static struct tracer *open_sized(void)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	size_t size = strtoul(arguments[0], NULL, 10) * KiB;

	if (!strcmp(pmu_under_test, PTCAP_PMU_NAME))
		attr = capture_attr(0);
	attr.aux_watermark = strtoul(arguments[1], NULL, 10);
	move_to_cpu(1);
	if (attr.aux_watermark == PAGE)
		scatter_free_pages(size);
	return tracer_open(&attr, size, STREAM);
}

static int compare_costs(const void *a, const void *b)
{
	const struct cost *left = a, *right = b;

	return left->instructions - right->instructions ?:
	       left->writes + left->reads - right->writes - right->reads;
}

/* Prints the median of those runs of @step that had just one switch or one PMI. */
static void measure(void (*step)(void), bool of_switch)
{
	struct tracer *tracer = open_sized();
	struct cost costs[31];
	size_t count = 0;

	enable(tracer);
	for (int tries = 0; count < ARRAY_SIZE(costs); tries++) {
		struct cost before = cost_so_far(), after;

		step();
		after = cost_so_far();
		if (after.switches - before.switches == of_switch &&
		    after.pmis - before.pmis == !of_switch)
			costs[count++] = (struct cost){ after.writes - before.writes,
							after.reads - before.reads,
							after.instructions - before.instructions, 0, 0 };
		collect(tracer);
		expect_number(tries, <, 20000);
	}
	expect_number(tracer->nr_gaps, ==, 0);
	qsort(costs, count, sizeof(*costs), compare_costs);
	printf("%ld %ld %ld\n", costs[count / 2].writes, costs[count / 2].reads,
	       costs[count / 2].instructions);
	tracer_close(tracer);
}

static void sleep_once(void)
{
	usleep(1000);
}

static void fill_a_little(void)
{
	call(alpha, 1000);
}

CASE(switch_cost)
{
	measure(sleep_once, true);
}

CASE(pmi_cost)
{
	measure(fill_a_little, false);
}
