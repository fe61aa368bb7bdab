// SPDX-License-Identifier: GPL-2.0
#include "probes/hit_rates.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"

/* A probe cannot time its own trap, so that is estimated from the cheapest system call. */
#define SYSCALLS_PER_HIT 20
#define TIMED_SYSCALLS 200
/* With fewer hits than this since the last check, no rate is computed. */
#define MIN_HITS 1000
#define MAX_PERCENT_OF_CPU 5

static uint64_t estimate_hit_ns(void)
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < TIMED_SYSCALLS; i++)
		getppid();
	return (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) * SYSCALLS_PER_HIT / TIMED_SYSCALLS;
}

static uint64_t read_hits(const struct bpf_map *counts, uint32_t trigger)
{
	int nr_cpus = libbpf_num_possible_cpus();
	uint64_t *hits = xcalloc(nr_cpus, sizeof(*hits)), sum = 0;

	bpf_map_lookup_elem(bpf_map__fd(counts), &trigger, hits);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		sum += hits[cpu];
	free(hits);
	return sum;
}

static void warn(const struct spec *spec, double rate, double percent)
{
	char *whose = spec ? xasprintf("of %s'%s'", spec->kind == SPEC_WINDOW ? "--window " : "",
				       spec->text) :
			     xstrdup("that follow exceptions, jumps and switches of fibers");

	warning("the probes %s are hit %.0f times a second, which takes roughly %.0f%% of a CPU "
		"from the target and distorts its timing%s", whose, rate, percent,
		spec ? "; name a function that is called less often" : "");
	free(whose);
}

void hit_rates_check(struct hit_rates *rates, const struct bpf_map *counts,
		     const struct spec *const specs[MAX_TRIGGERS + 1], uint64_t now)
{
	double elapsed_ns = now - rates->checked_at;

	rates->checked_at = now;
	for (uint32_t trigger = NO_TRIGGER; trigger <= MAX_TRIGGERS; trigger++) {
		uint64_t hits;
		double percent;

		if (rates->warned[trigger] || (trigger != NO_TRIGGER && !specs[trigger]))
			continue;
		hits = read_hits(counts, trigger) - rates->hits[trigger];
		rates->hits[trigger] += hits;
		if (hits < MIN_HITS)
			continue;
		rates->hit_ns = rates->hit_ns ?: estimate_hit_ns();
		percent = 100.0 * hits * rates->hit_ns / elapsed_ns;
		rates->warned[trigger] = percent > MAX_PERCENT_OF_CPU;
		if (rates->warned[trigger])
			warn(specs[trigger], hits / elapsed_ns * NS_PER_SECOND, percent);
	}
}
