// SPDX-License-Identifier: GPL-2.0
#include "perfdata/features.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/cpu.h"

static void put_u32(struct records *out, uint32_t value)
{
	records_put(out, &value, sizeof(value));
}

static void put_string(struct records *out, const char *text)
{
	size_t len = strlen(text), size = roundup(len + 1, sizeof(uint64_t));

	put_u32(out, size);
	records_put(out, text, len);
	records_put(out, NULL, size - len);
}

static void put_cpuid(struct records *out)
{
	struct cpu_id id = cpu_identify();
	char text[64];

	snprintf(text, sizeof(text), "%s,%u,%u,%u", id.vendor, id.family, id.model, id.stepping);
	put_string(out, text);
}

static void put_command_line(struct records *out, char *const *argv)
{
	put_u32(out, countargv(argv));
	while (*argv)
		put_string(out, *argv++);
}

/*
 * PERF_FEATURE_CLOCK_DATA gives one moment as the time of day and in perf's clock, which has no
 * clockid_t and so is written as -1.
 */
static void put_clocks(struct records *out, uint64_t now)
{
	const struct {
		uint32_t version;
		int32_t clock;
		uint64_t wall_ns, perf_ns;
	} clocks = { 1, -1, clock_ns(CLOCK_REALTIME), now };

	records_put(out, &clocks, sizeof(clocks));
}

void feature_add_attr(struct records *out, const struct perf_event_attr *attr)
{
	struct perf_event_attr copy = *attr;

	copy.size = FILE_ATTR_SIZE;
	records_put(out, &copy, copy.size);
}

static void put_events(struct records *out, const struct file_description *description)
{
	put_u32(out, description->nr_events);
	put_u32(out, FILE_ATTR_SIZE);
	for (size_t i = 0; i < description->nr_events; i++) {
		uint64_t id = ID_TRACE + i;

		feature_add_attr(out, &description->events[i].attr);
		put_u32(out, 1);
		put_string(out, description->events[i].name);
		records_put(out, &id, sizeof(id));
	}
}

bool feature_add(struct records *out, enum perf_feature feature,
		 const struct file_description *description)
{
	struct utsname system;

	switch (feature) {
	case PERF_FEATURE_HOSTNAME:
	case PERF_FEATURE_OSRELEASE:
		uname(&system);
		put_string(out,
			   feature == PERF_FEATURE_HOSTNAME ? system.nodename : system.release);
		return true;
	case PERF_FEATURE_VERSION:
		put_string(out, "ptcap " PTCAP_VERSION);
		return true;
	case PERF_FEATURE_ARCH:
		put_string(out, "x86_64");
		return true;
	case PERF_FEATURE_NRCPUS:
		put_u32(out, sysconf(_SC_NPROCESSORS_CONF));
		put_u32(out, sysconf(_SC_NPROCESSORS_ONLN));
		return true;
	case PERF_FEATURE_CPUID:
		put_cpuid(out);
		return true;
	case PERF_FEATURE_CMDLINE:
		put_command_line(out, description->argv);
		return true;
	case PERF_FEATURE_EVENT_DESC:
		put_events(out, description);
		return true;
	case PERF_FEATURE_PMU_MAPPINGS:
		put_u32(out, 1);
		put_u32(out, description->events[0].attr.type);
		put_string(out, description->pmu);
		return true;
	case PERF_FEATURE_AUXTRACE:
		records_put(out, NULL, sizeof(uint64_t));
		return true;
	case PERF_FEATURE_CLOCK_DATA:
		if (description->now)
			put_clocks(out, description->now);
		return description->now;
	default:
		return false;
	}
}
