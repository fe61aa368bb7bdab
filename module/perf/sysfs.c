// SPDX-License-Identifier: GPL-2.0
/* The PMUs' files under /sys/bus/event_source/devices. */
#include <linux/device.h>
#include <linux/slab.h>

#include "core/context.h"
#include "host/perf_core.h"
#include "perf/config.h"
#include "perf/pmu.h"
#include "task/data.h"

/* Defines a file that @emit writes, from the rest of the arguments. */
#define PT_FILE_BY(emit, group, file, file_mode, ...)					\
	static ssize_t group##_##file##_show(struct device *dev,			\
					     struct device_attribute *attr, char *page)	\
	{										\
		return emit(page, __VA_ARGS__);						\
	}										\
	static struct device_attribute group##_##file =					\
		__ATTR(file, file_mode, group##_##file##_show, NULL);

#define PT_FILE(...) PT_FILE_BY(sysfs_emit, __VA_ARGS__)

#define PT_GROUP(group, directory, ...)						\
	static struct attribute *group##_attrs[] = { __VA_ARGS__ };		\
	static const struct attribute_group group##_group = {			\
		.name = directory,						\
		.attrs = group##_attrs,						\
	}

static ssize_t pt_emit_term(char *page, const char *field, u64 bits)
{
	int low = __ffs64(bits), high = fls64(bits) - 1;

	if (low == high)
		return sysfs_emit(page, "%s:%d\n", field, low);
	return sysfs_emit(page, "%s:%d-%d\n", field, low, high);
}

#define PT_TERM_FILE(group, name, field, bits) \
	PT_FILE_BY(pt_emit_term, group, name, 0444, field, bits)
#define PT_CONFIG_FILE(name, bits, ...)	PT_TERM_FILE(format, name, "config", bits)
#define PT_CONFIG1_FILE(name, bits)	PT_TERM_FILE(format, name, "config1", bits)
#define PT_FORMAT_ATTR(name, ...)	&format_##name.attr,

PT_CONFIG_TERMS(PT_CONFIG_FILE)
PT_CONFIG1_TERMS(PT_CONFIG1_FILE)
PT_TERM_FILE(format, capture, "config2", U64_MAX)
PT_GROUP(format, "format", PT_CONFIG_TERMS(PT_FORMAT_ATTR) PT_CONFIG1_TERMS(PT_FORMAT_ATTR)
	 &format_capture.attr, NULL);

/*
 * caps/ must agree with intel_pt's. On a hybrid CPU, intel_pt shows the values of the core that
 * it was set up on, and only it knows which. So ask it, and use @common for a file that it lacks.
 */
static ssize_t pt_emit_cap(char *page, const char *name, u32 common)
{
	ssize_t size = pt_show_built_in("caps", name, page);

	return size == -ENOENT ? sysfs_emit(page, "%x\n", common) : size;
}

#define PT_CAP_FILE(name, ...) PT_FILE_BY(pt_emit_cap, caps, name, 0444, #name, pt_caps.name)
#define PT_CAP_ATTR(name, ...) &caps_##name.attr,

PT_CAPS(PT_CAP_FILE)
PT_GROUP(caps, "caps", PT_CAPS(PT_CAP_ATTR) NULL);

static u32 pt_cap_at(int cpu, size_t offset)
{
	return *(const u32 *)((const void *)pt_caps_of(cpu) + offset);
}

/* Writes a line for each value of a capability, with the CPUs that have it. */
static ssize_t pt_emit_cpu_cap(char *page, size_t offset)
{
	struct cpumask *left = kcalloc(2, sizeof(*left), GFP_KERNEL), *alike;
	int cpu, size = 0;

	if (!left)
		return -ENOMEM;
	alike = left + 1;
	for_each_possible_cpu(cpu)
		if (pt_caps_of(cpu))
			cpumask_set_cpu(cpu, left);
	while (!cpumask_empty(left)) {
		u32 value = pt_cap_at(cpumask_first(left), offset);

		cpumask_clear(alike);
		for_each_cpu(cpu, left)
			if (pt_cap_at(cpu, offset) == value)
				cpumask_set_cpu(cpu, alike);
		cpumask_andnot(left, left, alike);
		size += sysfs_emit_at(page, size, "%x %*pbl\n", value, cpumask_pr_args(alike));
	}
	kfree(left);
	return size;
}

#define PT_CPU_CAP_FILE(name, ...) \
	PT_FILE_BY(pt_emit_cpu_cap, cpu_caps, name, 0444, offsetof(struct pt_caps, name))
#define PT_CPU_CAP_ATTR(name, ...) &cpu_caps_##name.attr,

PT_CAPS(PT_CPU_CAP_FILE)
PT_GROUP(cpu_caps, "cpu_caps", PT_CAPS(PT_CPU_CAP_ATTR) NULL);

PT_FILE(timing, max_nonturbo_ratio, 0444, "%u\n", pt_caps.max_nonturbo_ratio)
PT_FILE(timing, tsc_art_ratio, 0444, "%u:%u\n", pt_caps.tsc_art_num, pt_caps.tsc_art_den)
PT_GROUP(timing, NULL, &timing_max_nonturbo_ratio.attr, &timing_tsc_art_ratio.attr, NULL);

static unsigned long pt_stat_total(size_t offset)
{
	unsigned long total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(*(unsigned long *)((void *)&per_cpu(pt_cpu, cpu).stats + offset));
	return total;
}

/* Only root may read the statistics, since the size of a trace reveals what a program did. */
#define PT_STAT_FILE(name) \
	PT_FILE(stats, name, 0400, "%lu\n", pt_stat_total(offsetof(struct pt_stats, name)))
#define PT_STAT_ATTR(name) &stats_##name.attr,

PT_STATS(PT_STAT_FILE)
PT_FILE(stats, task_objects, 0400, "%ld\n", pt_task_count())
PT_GROUP(stats, "stats", PT_STATS(PT_STAT_ATTR) PT_STAT_ATTR(task_objects) NULL);

const struct attribute_group *pt_attr_groups[] = {
	&format_group, &caps_group, &cpu_caps_group, &timing_group, &stats_group, NULL
};

PT_TERM_FILE(control, verb, "config", U64_MAX)
PT_GROUP(control_format, "format", &control_verb.attr, &format_capture.attr, NULL);

PT_FILE(control, lossless, 0444, "%d\n", pt_lossless_supported())
PT_FILE(control, call_stack, 0444, "%d\n", pt_call_stack_supported())
PT_FILE(control, trace_in_vmx, 0444, "%d\n", !pt_caps.vmx_stops_trace)
PT_FILE(control, tracepoints, 0444, "%d\n", IS_ENABLED(CONFIG_TRACEPOINTS))
PT_FILE(control, user_return, 0444, "%d\n", IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER))
PT_GROUP(control_caps, "caps", &control_lossless.attr, &control_call_stack.attr,
	 &control_trace_in_vmx.attr, &control_tracepoints.attr, &control_user_return.attr, NULL);

const struct attribute_group *pt_control_attr_groups[] = {
	&control_format_group, &control_caps_group, NULL
};
