// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's events outlast hotplug, and can be opened for a CPU that is offline. A
 * CPU-wide event cannot, and dies for good with its CPU, as it does in a suspend.
 */
#include "capture/hotplug.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/lines.h"
#include "util/sysfile.h"

struct watched_cpu {
	bool has_events, lacked_events, reported;
	/* The softirqs that it has served, which show that it ran even if it is offline again */
	uint64_t activity, earlier_activity;
	uint64_t whole_until;
};

static struct watched_cpu *watched(struct hotplug_watch *watch, size_t cpu)
{
	while (watch->count <= cpu)
		ARRAY_APPEND(watch->cpus, watch->count)->activity = 0;
	return &watch->cpus[cpu];
}

/* The file has a column for each possible CPU, and on x86 those are numbered without holes. */
static void read_activity(struct hotplug_watch *watch)
{
	for (size_t cpu = 0; cpu < watch->count; cpu++) {
		watch->cpus[cpu].earlier_activity = watch->cpus[cpu].activity;
		watch->cpus[cpu].activity = 0;
	}
	for_each_line(line, sysfile_open("/proc/softirqs")) {
		char *at = strchr(line.text, ':'), *end;

		for (size_t cpu = 0; at; cpu++) {
			uint64_t count = strtoull(at + 1, &end, 10);

			at = end > at + 1 ? end - 1 : NULL;
			if (at)
				watched(watch, cpu)->activity += count;
		}
	}
}

int hotplug_watch_check(struct hotplug_watch *watch, struct output *output)
{
	const struct tracer *tracer = output->tracer;
	uint64_t now = tracer_now(tracer);
	struct number_set online = { 0 };
	int err = online_cpus(&online);

	read_activity(watch);
	for (const struct lane *lane = tracer->lanes; lane < tracer->lanes + tracer->nr_lanes;
	     lane++)
		watched(watch, lane->cpu)->has_events = !traces_cpus(tracer->options) ||
							ring_is_enabled(&lane->tracking);
	for (size_t i = 0; !err && i < watch->count; i++) {
		struct watched_cpu *cpu = &watch->cpus[i];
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

void hotplug_watch_free(struct hotplug_watch *watch)
{
	free(watch->cpus);
}
