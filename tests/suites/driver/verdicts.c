// SPDX-License-Identifier: GPL-2.0
/* Prints what a driver accepts and refuses, so that the two can be compared line by line. */
#include <libgen.h>
#include <signal.h>
#include <sys/wait.h>

#include "tracer.h"

static const char *verdict(int result)
{
	return result < 0 ? strerrorname_np(-result) : "ok";
}

/* What is accepted also runs, so that the model judges the MSRs that come of it. */
static void try_attr(const char *name, const struct perf_event_attr *attr)
{
	int fd = pmu_open_event(attr, 0, -1);

	printf("%s, config %#llx: %s\n", name, attr->config, verdict(fd));
	if (fd >= 0) {
		struct tracer *tracer = tracer_map(fd, 64 * KiB, STREAM);

		expect(tracer->aux);
		trace_calls(tracer, alpha, 10);
		expect(tracer->page->aux_head);
		tracer_close(tracer);
	}
}

static void try_config(const char *name, uint64_t config)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	attr.config = config;
	try_attr(name, &attr);
}

static uint64_t term(const char *name, uint64_t value)
{
	struct pmu_format format;

	expect(pmu_format(pmu_under_test, name, &format));
	return value << __builtin_ctzll(format.mask);
}

static void try_configs(void)
{
	for (int bit = 0; bit < 64; bit++) {
		try_config("one bit", 1ULL << bit);
		try_config("with pt and branch", 1ULL << bit | CONFIG_PT | CONFIG_BRANCH);
	}
	for (int value = 0; value < 16; value++) {
		try_config("psb_period", term("psb_period", value));
		try_config("mtc_period", term("mtc", 1) | term("mtc_period", value));
		try_config("cyc_thresh", term("cyc", 1) | term("cyc_thresh", value));
	}
	try_config("fup_on_ptw with ptw", term("ptw", 1) | term("fup_on_ptw", 1));
	try_config("timing without branch", CONFIG_PT | CONFIG_TSC | term("mtc", 1));
}

static void try_modes(void)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	try_attr("as perf opens it", &attr);
	attr.exclude_kernel = 0;
	try_attr("user and kernel", &attr);
	attr.exclude_user = 1;
	try_attr("kernel", &attr);
	attr.exclude_guest = 1;
	attr.pinned = 1;
	try_attr("pinned", &attr);
}

static void try_filters(void)
{
	static const char *const filters[] = {
		"filter 0x1000/0x100@driver",
		"stop 0x1000/0x100@driver",
		"start 0x1000@driver",
		"stop 0x1000@driver",
		"filter 0x1000/0@driver",
		"filter 0x1000/1@driver,filter 0x2000/1@driver",
		"filter 0xffffffff81000000/0x1000",
		"filter 0xffffffffffffff00/0x1000",
		"filter 0x8000000000000000/0x1000",
		"filter 0x7ffffffff000/0xffff000000002000",
		"filter 0xffff7ffffffff000/0x2000",
		"filter 0x7fffffffffff/0x10",
		"filter 0x10/1,filter 0x20/1,filter 0x30/1",
		"filter 0x10/1,filter 0x20/1,filter 0x30/1,filter 0x40/1,filter 0x50/1",
	};
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	expect(!chdir(dirname(strdupa(own_path))));
	attr.exclude_kernel = 0;
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
		int result = ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filters[i]);

		printf("%s: %s\n", filters[i], verdict(result ? -errno : 0));
		trace_calls(tracer, alpha, 10);
		tracer_close(tracer);
	}
}

static void try_sizes(void)
{
	static const size_t sizes[] = { 8 * KiB, 12 * KiB, 64 * KiB, 4 * MiB };
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct tracer *tracer = tracer_map(must_open(&attr, 0, -1), sizes[i / 2],
						   i % 2 ? OVERWRITE : STREAM);

		printf("%s %zu: %s\n", i % 2 ? "overwrite" : "stream", sizes[i / 2],
		       verdict(tracer->aux ? 0 : -errno));
		trace_calls(tracer, alpha, 10);
		tracer_close(tracer);
	}
}

static void try_target(const char *name, const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = pmu_open_event(attr, pid, cpu);

	printf("%s: %s\n", name, verdict(fd));
	if (fd >= 0)
		close(fd);
}

CASE(verdicts)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	/* On another task, so that it only keeps the claim from being made for each line. */
	int keeper = must_open(&attr, 1, -1);

	try_configs();
	try_modes();
	try_filters();
	try_sizes();
	try_target("a second event on a task", &attr, 1, -1);
	try_target("CPU-wide beside per-task", &attr, -1, 0);
	close(keeper);
}

/* Run as an ordinary user. */
CASE(rights)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	int fd = pmu_open_event(&attr, 0, -1);

	printf("own process: %s\n", verdict(fd));
	if (fd >= 0) {
		struct tracer *tracer = tracer_map(fd, 64 * KiB, STREAM);

		trace_calls(tracer, alpha, 100);
		expect_number(decode(tracer).alphas, ==, 100);
		tracer_close(tracer);
	}
	try_target("root's process", &attr, 1, -1);
	try_target("a CPU", &attr, -1, 0);
	attr.exclude_kernel = 0;
	try_target("the kernel", &attr, 0, -1);
}

CASE(option_verdicts)
{
	struct perf_event_attr attr = capture_attr(1ULL << 6);
	pid_t child = fork();
	struct tracer *tracer;

	if (!child)
		pause();
	expect_number(pmu_open_event(&attr, 0, -1), ==, -EINVAL);

	attr = capture_attr(PTCAP_LOSSLESS);
	try_target("lossless on itself", &attr, 0, -1);
	try_target("lossless on a CPU", &attr, -1, 0);
	try_target("lossless on a child", &attr, child, -1);
	attr.exclude_kernel = 0;
	try_target("lossless in the kernel", &attr, child, -1);
	attr = capture_attr(PTCAP_WINDOWED);
	attr.config2 = 0;
	expect_number(pmu_open_event(&attr, 0, -1), ==, -EINVAL);
	kill(child, SIGKILL);

	attr = capture_attr(PTCAP_ABS_HEAD);
	tracer = tracer_map(must_open(&attr, 0, -1), PTCAP_MIN_ABS_HEAD_SIZE / 2, OVERWRITE);
	expect(!tracer->aux);
	tracer_close(tracer);
	attr = trace_attr(PTCAP_PMU_NAME);
	tracer = tracer_map(must_open(&attr, 0, -1), PTCAP_MIN_STREAM_SIZE / 2, STREAM);
	expect(!tracer->aux);
	tracer_close(tracer);
}

CASE(threshold_verdicts)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);

	attr.config |= term("cyc", 1) | term("cyc_thresh", 8);
	try_target("any CPU", &attr, 0, -1);
	try_target("CPU 0", &attr, 0, 0);
	try_target("CPU 1", &attr, 0, 1);
}
