// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's events outlast hotplug, and can be opened for a CPU that is offline. A
 * CPU-wide event cannot, and dies for good with its CPU, as it does in a suspend.
 */
#include "record/hotplug.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/lines.h"
#include "util/sysfile.h"

struct cpu_activity {
	bool has_events, lacked_events, reported;
	/*
	 * These count the softirqs that it has served, which show that it ran even if it is
	 * offline again.
	 */
	uint64_t activity, earlier_activity;
	uint64_t whole_until;
};

static struct cpu_activity *activity_of(struct hotplug_finder *finder, size_t cpu)
{
	while (finder->count <= cpu)
		ARRAY_APPEND(finder->cpus, finder->count)->activity = 0;
	return &finder->cpus[cpu];
}

/* The file has a column for each possible CPU, and on x86 those are numbered without holes. */
static void read_activity(struct hotplug_finder *finder)
{
	for (size_t cpu = 0; cpu < finder->count; cpu++) {
		finder->cpus[cpu].earlier_activity = finder->cpus[cpu].activity;
		finder->cpus[cpu].activity = 0;
	}
	for_each_line(line, sysfile_open("/proc/softirqs")) {
		char *at = strchr(line.text, ':'), *end;

		for (size_t cpu = 0; at; cpu++) {
			uint64_t count = strtoull(at + 1, &end, 10);

			at = end > at + 1 ? end - 1 : NULL;
			if (at)
				activity_of(finder, cpu)->activity += count;
		}
	}
}

int hotplug_finder_check(struct hotplug_finder *finder, struct output *output)
{
	const struct tracer *tracer = output->tracer;
	uint64_t now = tracer_now(tracer);
	struct number_set online = { 0 };
	int err = online_cpus(&online);

	read_activity(finder);
	for (const struct cpu_rings *rings = tracer->cpus; rings < tracer->cpus + tracer->nr_cpus;
	     rings++)
		activity_of(finder, rings->cpu)->has_events = !traces_cpus(tracer->options) ||
							ring_is_enabled(&rings->tracking);
	for (size_t i = 0; !err && i < finder->count; i++) {
		struct cpu_activity *cpu = &finder->cpus[i];
		bool ran = number_set_has(&online, (int)i) ||
			   (cpu->lacked_events && cpu->activity != cpu->earlier_activity);

		if (cpu->has_events || !ran) {
			cpu->whole_until = now;
		} else if (!cpu->reported) {
			cpu->reported = true;
			err = output_gap(output, &(struct trace_gap){
				.owner = { (int32_t)i, -1 }, .time = cpu->whole_until,
				.cause = PTCAP_GAP_CPU_HOTPLUG });
		}
		cpu->lacked_events = !cpu->has_events;
		cpu->reported &= cpu->lacked_events;
	}
	free(online.items);
	return err;
}

void hotplug_finder_free(struct hotplug_finder *finder)
{
	free(finder->cpus);
}
