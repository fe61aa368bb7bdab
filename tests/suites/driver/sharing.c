// SPDX-License-Identifier: GPL-2.0
/* Living beside the built-in driver and other users, and being unloaded. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "tracer.h"

static const char *other_driver(const char *pmu)
{
	return strcmp(pmu, PTCAP_PMU_NAME) ? PTCAP_PMU_NAME : BUILTIN_PMU_NAME;
}

static void expect_busy(const char *pmu)
{
	struct perf_event_attr attr = trace_attr(pmu);

	expect_number(pmu_open_event(&attr, 0, -1), ==, -EBUSY);
	expect_number(pmu_open_event(&attr, 0, 1), ==, -EBUSY);
	expect_number(pmu_open_event(&attr, -1, 1), ==, -EBUSY);
}

CASE(exclusion)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct perf_event_attr other = trace_attr(other_driver(pmu_under_test));

	for (int cpu_wide = 0; cpu_wide <= 1; cpu_wide++) {
		int fd = must_open(&attr, cpu_wide ? -1 : 0, cpu_wide ? 1 : -1);

		expect_busy(other_driver(pmu_under_test));
		close(fd);
		close(must_open(&other, 0, -1));
	}
}

/*
 * Each driver asks for the same ranges every time, and the built-in one skips
 * writes that its cache calls needless: it goes wrong unless we put its values back.
 */
CASE(alternate)
{
	bool filters = pmu_number(PTCAP_PMU_NAME, "nr_addr_filters");

	for (unsigned long turn = 0; turn < 200; turn++) {
		bool ours = turn % 2;
		struct perf_event_attr attr = trace_attr(ours ? PTCAP_PMU_NAME : BUILTIN_PMU_NAME);
		struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
		struct decoded decoded;
		char filter[128] = "";

		move_to_cpu(turn / 8 % 2);
		filter_on(filter, sizeof(filter), "filter", ours ? alpha : beta);
		expect(!filters || !ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filter));
		enable(tracer);
		call(alpha, 20 + turn);
		call(beta, 30 + turn);
		disable(tracer);

		decoded = decode(tracer);
		expect_number(decoded.alphas, ==, !filters || ours ? 20 + turn : 0);
		expect_number(decoded.betas, ==, !filters || !ours ? 30 + turn : 0);
		tracer_close(tracer);
	}
}

CASE(msrs_are_put_back)
{
	struct perf_event_attr attr = trace_attr(BUILTIN_PMU_NAME);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	char *before, filter[128] = "";

	move_to_cpu(0);
	trace_calls(tracer, alpha, 10);
	tracer_close(tracer);
	before = strdup(strstr(ask_model("msrs"), "output_base"));
	*strchr(before, '\n') = '\0';

	attr = trace_attr(PTCAP_PMU_NAME);
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	filter_on(filter, sizeof(filter), "filter", alpha);
	ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filter);
	trace_calls(tracer, alpha, 1000);
	expect(!strstr(ask_model("msrs"), before));
	tracer_close(tracer);
	expect(strstr(ask_model("msrs"), before));
	free(before);
}

static int unload(void)
{
	return syscall(SYS_delete_module, PTCAP_PMU_NAME, O_NONBLOCK) ? errno : 0;
}

static int open_dummy(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
	};

	return must_open(&attr, 0, -1);
}

CASE(unload)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer, *dummy;
	int fd = must_open(&attr, 0, -1);

	expect_number(unload(), ==, EWOULDBLOCK);
	tracer = tracer_map(fd, 64 * KiB, STREAM);

	/* The mapping alone */
	fd = open_dummy();
	expect(!ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, tracer->fd));
	close(tracer->fd);
	tracer->fd = -1;
	expect_number(unload(), ==, EWOULDBLOCK);

	/* Another PMU's mapping of our AUX area, where the kernel allows one */
	if (mmap(NULL, PAGE + DATA_SIZE, STREAM, MAP_SHARED, fd, 0) == MAP_FAILED) {
		tracer_close(tracer);
	} else {
		dummy = tracer_map(fd, 64 * KiB, STREAM);
		expect(dummy->aux);
		tracer_close(tracer);
		expect_number(unload(), ==, EWOULDBLOCK);
		expect_busy(BUILTIN_PMU_NAME);
		tracer_close(dummy);
	}

	fd = verb_open(PTCAP_VERB_TRACED);
	expect_number(unload(), ==, EWOULDBLOCK);
	close(fd);
	expect_number(unload(), ==, 0);
}

/* The task sleeps from before its event is opened until after the module is gone. */
CASE(target_outlives_module)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	pid_t child;
	int wake[2];
	char byte;

	expect(!pipe(wake));
	child = fork();
	if (!child)
		_exit(read(wake[0], &byte, 1) != 1);
	/* Any event, so that the core looks at contexts when tasks switch. */
	open_dummy();
	move_to_cpu(0);
	usleep(100000);
	close(must_open(&attr, child, -1));
	expect_number(unload(), ==, 0);
	expect(write(wake[1], "", 1) == 1);
	expect_success(child);
}

CASE(refused_target_stays_free)
{
	struct perf_event_attr attr = capture_attr(PTCAP_WINDOWED);
	int tried[2];
	char byte;

	expect(!pipe(tried));
	if (!fork()) {
		expect(!setuid(1000));
		must_open(&attr, 0, -1);
		expect_number(pmu_open_event(&attr, getppid(), -1), ==, -EACCES);
		expect(write(tried[1], "", 1) == 1);
		pause();
	}
	close(tried[1]);
	expect(read(tried[0], &byte, 1) == 1);
	must_open(&attr, 0, -1);
}

/* The argument is the module's file. It is left unloaded. */
CASE(load_cycles)
{
	int module = open(arguments[0], O_RDONLY);

	expect(module >= 0);
	for (unsigned long cycle = 0; cycle < 100; cycle++) {
		struct perf_event_attr attr;
		struct tracer *tracer;

		expect(!syscall(SYS_finit_module, module, "", 0));
		attr = capture_attr(cycle % 10 ? 0 : PTCAP_WINDOWED);
		tracer = tracer_open(&attr, 64 * KiB, STREAM);
		perform(PTCAP_VERB_ENTER);
		trace_calls(tracer, alpha, 10 + cycle);
		expect_number(decode(tracer).alphas, ==, 10 + cycle);
		tracer_close(tracer);
		expect_number(unload(), ==, 0);
	}
}

/* The key is no secret: it means something only within one address space. */
CASE(verbs_stay_in_their_capture)
{
	struct perf_event_attr attr = capture_attr(0);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	pid_t child;

	enable(tracer);
	child = fork();
	if (!child) {
		expect_number(perform(PTCAP_VERB_FREEZE), ==, 1);
		perform(PTCAP_VERB_PAUSE);
		_exit(0);
	}
	expect_success(child);
	call(alpha, 100);
	expect_number(perform(PTCAP_VERB_THAW), ==, 0);
	disable(tracer);
	expect_number(decode(tracer).alphas, ==, 100);
	tracer_close(tracer);
}
