// SPDX-License-Identifier: GPL-2.0
/* Address filters and stop ranges. Both drivers must pass. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "tracer.h"

static void set_filter(struct tracer *tracer, const char *filter)
{
	expect(!ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filter));
}

static struct decoded trace_both(struct tracer *tracer)
{
	enable(tracer);
	call(alpha, 100);
	call(beta, 200);
	disable(tracer);
	return decode(tracer);
}

/* The wanted range in each slot in turn, behind ranges that nothing runs in. */
CASE(every_range)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	unsigned int ranges = pmu_number(pmu_under_test, "nr_addr_filters");

	for (unsigned int slot = 0; slot <= ranges; slot++) {
		struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
		struct decoded decoded;
		char filter[512] = "";

		for (unsigned int i = 0; i < slot; i++)
			sprintf(filter + strlen(filter), "%sfilter %u/1@%s", i ? "," : "", i, own_path);
		filter_on(filter, sizeof(filter), "filter", beta);
		if (slot == ranges) {
			expect(ioctl(tracer->fd, PERF_EVENT_IOC_SET_FILTER, filter));
		} else {
			set_filter(tracer, filter);
			decoded = trace_both(tracer);
			expect_number(decoded.betas, ==, 200);
			expect_number(decoded.instructions, ==, 400);
		}
		tracer_close(tracer);
	}
	printf("%u\n", ranges);
}

CASE(filter_changes_while_tracing)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	char first[128] = "", second[128] = "";
	struct decoded decoded;

	filter_on(first, sizeof(first), "filter", alpha);
	filter_on(second, sizeof(second), "filter", beta);
	set_filter(tracer, first);
	enable(tracer);
	call(alpha, 1);
	call(beta, 2);
	set_filter(tracer, second);
	decoded = trace_both(tracer);
	expect_number(decoded.alphas, ==, 1);
	expect_number(decoded.betas, ==, 200);
	tracer_close(tracer);
}

CASE(child_keeps_filter)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct decoded decoded;
	struct tracer *tracer;
	char filter[128] = "";
	pid_t child;

	move_to_cpu(0);
	attr.inherit = 1;
	tracer = tracer_map(must_open(&attr, 0, 0), 64 * KiB, STREAM);
	filter_on(filter, sizeof(filter), "filter", beta);
	set_filter(tracer, filter);
	enable(tracer);
	child = fork();
	if (!child) {
		call(alpha, 100);
		call(beta, 200);
		_exit(0);
	}
	expect_success(child);
	disable(tracer);
	decoded = decode(tracer);
	expect_number(decoded.betas, ==, 200);
	expect_number(decoded.instructions, ==, 400);
	tracer_close(tracer);
}

CASE(file_mapped_later)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	char path[] = "/tmp/code.XXXXXX", filter[128];
	int fd = mkstemp(path);
	struct tracer *tracer;
	void *code;

	/* The core looks at new mappings only while some event asks for their records. */
	attr.mmap = 1;
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	expect(pwrite(fd, "\xc3", 1, PAGE + 16) == 1);
	snprintf(filter, sizeof(filter), "filter %lu/1@%s", PAGE + 16, path);
	set_filter(tracer, filter);
	enable(tracer);
	call(alpha, 100);
	code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, PAGE);
	expect(code != MAP_FAILED);
	call((void (*)(void))((char *)code + 16), 300);
	disable(tracer);
	expect_number(decode(tracer).instructions, ==, 300);
	unlink(path);
	tracer_close(tracer);
}

/* The argument is the address of getppid()'s handler. */
CASE(kernel_filter)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	uint64_t address = strtoull(arguments[0], NULL, 16);
	struct tracer *tracer;
	char filter[64];

	attr.exclude_kernel = 0;
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	snprintf(filter, sizeof(filter), "filter %#lx/16", address);
	set_filter(tracer, filter);
	enable(tracer);
	for (int i = 0; i < 100; i++)
		syscall(SYS_getppid);
	disable(tracer);
	/* An interrupt at the first instruction would add one. */
	expect_number(count_starts_at(tracer, address), >=, 100);
	expect_number(count_starts_at(tracer, 0), <, 400);
	tracer_close(tracer);
}

CASE(stop_range)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	for (int overwrite = 0; overwrite <= 1; overwrite++) {
		struct tracer *tracer = tracer_open(&attr, 64 * KiB, overwrite ? OVERWRITE : STREAM);
		char filter[128] = "";

		filter_on(filter, sizeof(filter), "stop", beta);
		set_filter(tracer, filter);
		enable(tracer);
		call(alpha, 100);
		call(beta, 1);
		call(alpha, 50);
		disable(tracer);
		expect_number(decode_bytes(tracer->aux, tracer->page->aux_head).alphas, ==, 100);

		/* The next start traces again. */
		trace_calls(tracer, alpha, 7);
		expect_number(decode_bytes(tracer->aux, tracer->page->aux_head).alphas, ==, 107);
		tracer_close(tracer);
	}
}
