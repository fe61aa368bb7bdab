// SPDX-License-Identifier: GPL-2.0
#include "record/events/attrs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/user.h>

#include "diagnose/diagnose.h"
#include "libptcap/compat.h"
#include "libptcap/pmu.h"
#include "record/events/follow.h"
#include "util/array.h"
#include "util/error.h"
#include "util/sysfile.h"
#include "util/verbs.h"

/* With a 256 KiB AUX area, all the rings of a CPU fit in what the kernel lets any user lock. */
static size_t switches_size(uint64_t buffer)
{
	return buffer < (2 << 20) ? 128 << 10 : 256 << 10;
}

static size_t tracking_size(uint64_t buffer)
{
	return switches_size(buffer) / 2;
}

uint64_t attrs_overhead(uint64_t buffer)
{
	return switches_size(buffer) + tracking_size(buffer) + 2 * PAGE_SIZE;
}

/*
 * The sideband rings are this many times larger for --lossless, where threads that are held still
 * switch and exit, and for a following capture, which tracks every process. That is only if the
 * user can lock so much memory.
 */
#define LARGE_SIDEBAND_SCALE 4

static uint64_t large_overhead(uint64_t buffer)
{
	return LARGE_SIDEBAND_SCALE * attrs_overhead(buffer);
}

static size_t sideband_scale(const struct tracer *tracer)
{
	return (tracer->options->lossless || tracer->is_following) &&
	       diagnose_largest_buffer(tracer->nr_cpus, large_overhead) >= tracer->buffer ?
	       LARGE_SIDEBAND_SCALE : 1;
}

static int choose_buffer(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	uint64_t least = PTCAP_MIN_STREAM_SIZE, size = options->buffer ?: DEFAULT_BUFFER;
	uint64_t largest = diagnose_largest_buffer(tracer->nr_cpus, attrs_overhead);

	if (options->snapshots)
		least = PTCAP_MIN_ABS_HEAD_SIZE;
	else if (options->lossless)
		least = PTCAP_MIN_LOSSLESS_SIZE;
	if (size < least)
		return fail(EINVAL, "a buffer of %s is too small: %s needs %s or more",
			    SIZE_TEXT(size), options->snapshots ? "a snapshot" :
			    options->lossless ? "--lossless" : "a trace", SIZE_TEXT(least));
	if (!options->buffer)
		size = MAX(least, MIN(size, largest));
	if (size > largest)
		return diagnose_mmap(EPERM, options->event.pmu, tracer->nr_cpus, attrs_overhead,
				     size);
	tracer->buffer = size;
	return 0;
}

static int add_cpus(struct tracer *tracer)
{
	const struct number_set *wanted = &tracer->options->cpus;
	struct number_set online = { 0 };
	int err = online_cpus(&online);

	for (size_t i = 0; !err && i < wanted->count; i++) {
		if (!number_set_has(&online, wanted->items[i]))
			err = fail(ENODEV, "-C: CPU %d is not online; the last that is has the "
				   "number %d", wanted->items[i], online.items[online.count - 1]);
		ARRAY_APPEND(tracer->cpus, tracer->nr_cpus)->cpu = wanted->items[i];
	}
	/* A thread may map its code on one CPU, and run it on another. */
	for (size_t i = 0; !err && i < online.count; i++)
		if (!number_set_has(wanted, online.items[i]))
			ARRAY_APPEND(tracer->cpus, tracer->nr_cpus)->cpu = online.items[i];
	tracer->nr_traced = wanted->count ?: online.count;
	free(online.items);
	return err;
}

/*
 * The target may get to run on a CPU that is offline now. If the user cannot lock the
 * memory for that, the tracer reports a gap when such a CPU comes online.
 */
static void add_offline_cpus(struct tracer *tracer)
{
	char *line = sysfile_line("/sys/devices/system/cpu/present");
	struct number_set present = { 0 };

	if (line && !parse_number_list(line, true, INT_MAX - 1, &present) &&
	    diagnose_largest_buffer(present.count, attrs_overhead) >= tracer->buffer) {
		for (size_t i = 0; i < tracer->nr_cpus; i++)
			number_set_remove(&present, tracer->cpus[i].cpu);
		for (size_t i = 0; i < present.count; i++)
			ARRAY_APPEND(tracer->cpus, tracer->nr_cpus)->cpu = present.items[i];
		tracer->nr_traced = tracer->options->cpus.count ?: tracer->nr_cpus;
	}
	free(present.items);
	free(line);
}

static int plan_filters(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	const struct symbol_scope scope = tracer_scope(tracer);
	struct address_filters *filters = &tracer->filters;
	unsigned int most;

	if (!options->nr_filters)
		return 0;
	most = pmu_number(options->event.pmu, "nr_addr_filters");
	if (!most)
		return fail(EOPNOTSUPP, "--filter: this CPU has no address filters; leave it out, "
			    "or use --window");
	for (size_t i = 0; i < options->nr_filters; i++) {
		int err = address_filters_add(filters, options->filters[i], &scope);

		if (err)
			return err;
	}
	if (filters->count > most)
		return fail(E2BIG, "--filter: that makes %u address ranges, and this CPU has %u",
			    filters->count, most);
	if (filters->nr_fds && (traces_cpus(options) || options->cgroup))
		return fail(EINVAL, "--filter: the kernel filters by file for a command or -p, "
			    "and not with -a, -C or -G");
	if (filters->in_kernel && !options->event.kernel)
		return fail(EINVAL, "--filter: a range in the kernel needs a kernel trace; use "
			    "-e %s//k, or name the file with '@ FILE'", options->event.pmu);
	return 0;
}

static bool is_randomized(const struct tracer *tracer)
{
	char *text = tracer->first_pid < 0 ? NULL :
		     sysfile_line("/proc/%d/personality", tracer->first_pid);
	bool randomized = !text || !(strtoul(text, NULL, 16) & ADDR_NO_RANDOMIZE);

	free(text);
	return randomized && sysfile_number(1, "/proc/sys/kernel/randomize_va_space");
}

static void check_uprobes(const struct tracer *tracer)
{
	const char *problem = NULL;

	if (tracer->filters.count)
		return;
	if (pmu_number(PTCAP_PMU_NAME, "nr_addr_filters") < 1U + tracer->options->event.kernel)
		problem = "this CPU has no address filter to spare";
	else if (!is_randomized(tracer))
		problem = "without address space randomization it is not in its usual place";
	if (problem)
		warning("probes run code in the kernel's [uprobes] page, which cannot be kept out "
			"of the trace: %s. perf may report a decoding error at each probe",
			problem);
}

static uint64_t module_options(const struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	uint64_t bits = (uint64_t)options->hold_ms << PTCAP_HOLD_MS_SHIFT;

	bits |= options->snapshots ? PTCAP_ABS_HEAD : 0;
	bits |= options->lossless ? PTCAP_LOSSLESS : 0;
	bits |= options->call_stack ? PTCAP_CALL_STACK : 0;
	bits |= triggers_have_windows(options->triggers) ? PTCAP_WINDOWED : 0;
	if (options->event.user && triggers_use_uprobes(options->triggers)) {
		bits |= PTCAP_SKIP_UPROBES;
		check_uprobes(tracer);
	}
	return bits;
}

struct perf_event_attr attrs_dummy(const struct tracer *tracer)
{
	bool per_task = !tracer_is_cpu_wide(tracer);

	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_SW_DUMMY,
		/* perf script prints an address only if every event has one. */
		.sample_type = PTCAP_SAMPLE_ID_TYPE | PERF_SAMPLE_IP,
		.sample_id_all = 1,
		.read_format = RING_READ_FORMAT,
		.disabled = 1,
		.enable_on_exec = per_task && traces_command(tracer->options),
		.inherit = per_task,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
	};
}

/*
 * The trace that is in the rings when the file reaches --max-size is still written. So with that
 * option the reader is woken early enough to keep the excess small.
 */
static uint32_t aux_watermark(const struct tracer *tracer)
{
	uint64_t share = tracer->options->max_size / 16 / MAX(tracer->nr_traced, 1);

	if (!tracer->options->max_size || tracer->options->snapshots)
		return tracer->buffer / 4;
	return MIN(tracer->buffer / 4, MAX(share, PAGE_SIZE));
}

static void plan_attrs(struct tracer *tracer, int type, const uint64_t config[3])
{
	const struct trace_event *event = &tracer->options->event;
	struct perf_event_attr *trace = &tracer->trace_attr, *tracking = &tracer->tracking_attr;

	*trace = *tracking = attrs_dummy(tracer);
	trace->type = type;
	trace->config = config[0];
	trace->config1 = config[1] | (event->builtin ? 0 : module_options(tracer));
	trace->config2 = event->builtin ? 0 : CAPTURE_KEY;
	trace->exclude_user = !event->user;
	trace->exclude_kernel = !event->kernel;
	trace->context_switch = 1;
	trace->inherit &= !tracer->options->tids.count;
	trace->wakeup_watermark = switches_size(tracer->buffer) / 4;
	trace->aux_watermark = aux_watermark(tracer);

	tracking->mmap = tracking->mmap2 = tracking->ATTR_BUILD_ID = 1;
	tracking->comm = tracking->comm_exec = tracking->task = 1;
	/*
	 * The tracking event must run before /proc is read, unless it waits for a command's exec.
	 */
	tracking->disabled = tracking->enable_on_exec;
}

/* A following capture's switches are in the module's log, so there tracking gets the larger ring. */
static void size_rings(struct tracer *tracer)
{
	size_t scale = sideband_scale(tracer);
	size_t large = scale * switches_size(tracer->buffer), small = tracking_size(tracer->buffer);

	if (tracer->options->lossless)
		small *= scale;
	for (size_t i = 0; i < tracer->nr_cpus; i++) {
		tracer->cpus[i].trace = (struct ring){
			.data_size = tracer->is_following ? small : large,
			.aux_size = tracer->buffer, .overwrite = tracer->options->snapshots,
		};
		tracer->cpus[i].tracking.data_size = tracer->is_following ? large : small;
	}
	/* The module tells when a member has new code, so the machine's other records can wait. */
	tracer->tracking_attr.wakeup_watermark = tracer->is_following ? large / 8 : 1;
}

int attrs_plan(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	struct trace_event event = options->event;
	int type = diagnose_pmu(event.pmu), err;

	if (type < 0)
		return type;
	event.cpus = options->cpus;
	event.filtered = options->nr_filters;
	err = diagnose_vmx() ?: event_configure(&event, event.pmu) ?: add_cpus(tracer);
	err = err ?: choose_buffer(tracer) ?: plan_filters(tracer);
	if (err)
		return err;

	err = follow_choose(tracer);
	if (err < 0)
		return err;
	tracer->is_following = err;

	add_offline_cpus(tracer);
	plan_attrs(tracer, type, event.config);
	size_rings(tracer);
	return 0;
}
