// SPDX-License-Identifier: GPL-2.0
/* Stopping and starting from outside the event: verbs, aux_action and throttling. */
#include <sys/syscall.h>

#include "tracer.h"

static void expect_calls(struct tracer *tracer, unsigned long alphas, unsigned long betas)
{
	struct decoded decoded = decode(tracer);

	expect_number(decoded.alphas, ==, alphas);
	expect_number(decoded.betas, ==, betas);
	expect_number(tracer->nr_gaps, ==, 0);
}

CASE(pause_verbs)
{
	struct perf_event_attr attr = capture_attr(0);
	int pause = verb_open(PTCAP_VERB_PAUSE), resume = verb_open(PTCAP_VERB_RESUME);
	struct tracer *tracer;

	attr.aux_watermark = PAGE;
	tracer = tracer_open(&attr, 256 * KiB, STREAM);
	enable(tracer);
	for (int round = 0; round < 100; round++) {
		call(alpha, 100);
		expect(!verb_perform(pause, NULL));
		call(beta, 10);
		if (round % 10 == 0)
			usleep(1000);
		call(beta, 10);
		expect(!verb_perform(resume, NULL));
	}
	disable(tracer);
	expect_calls(tracer, 10000, 0);
	tracer_close(tracer);
}

CASE(freeze_verbs)
{
	struct perf_event_attr attr = capture_attr(PTCAP_ABS_HEAD);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, OVERWRITE);
	uint64_t head;

	enable(tracer);
	call(alpha, 100);
	expect_number(perform(PTCAP_VERB_FREEZE), ==, 1);
	head = tracer->page->aux_head;
	expect_number(decode_bytes(tracer->aux, head).alphas, ==, 100);
	expect_number(perform(PTCAP_VERB_FREEZE), ==, 0);
	usleep(1000);
	expect(!hardware_is_tracing());
	expect_number(tracer->page->aux_head, ==, head);

	expect_number(perform(PTCAP_VERB_THAW), ==, 1);
	call(beta, 200);
	disable(tracer);
	expect(starts_with_psb(tracer->aux + head, tracer->page->aux_head - head));
	expect_number(decode_bytes(tracer->aux + head, tracer->page->aux_head - head).betas, ==, 200);
	tracer_close(tracer);
}

static int join_group(struct perf_event_attr *attr, struct tracer *leader)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, 0, -1, leader->fd, 0);
	expect(fd >= 0);
	return fd;
}

/* The arguments are the IDs of the tracepoints at the start of getppid() and of getpgrp(). */
CASE(aux_action)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct perf_event_attr resume = { .type = PERF_TYPE_TRACEPOINT, .sample_period = 1 };
	struct perf_event_attr pause = resume;
	struct tracer *tracer;

	attr.aux_start_paused = 1;
	attr.aux_watermark = PAGE;
	tracer = tracer_open(&attr, 256 * KiB, STREAM);
	resume.config = strtoul(arguments[0], NULL, 10);
	resume.aux_resume = 1;
	join_group(&resume, tracer);
	pause.config = strtoul(arguments[1], NULL, 10);
	pause.aux_pause = 1;
	join_group(&pause, tracer);

	enable(tracer);
	for (int round = 0; round < 100; round++) {
		call(beta, 10);
		syscall(SYS_getppid);
		call(alpha, 100);
		if (round % 10 == 0)
			usleep(1000);
		syscall(SYS_getpgrp);
		if (round % 10 == 5)
			usleep(1000);
	}
	disable(tracer);
	expect_calls(tracer, 10000, 0);
	tracer_close(tracer);
}

/*
 * Newer kernels throttle a whole group, by stop() and start() with no flags. The
 * caller lowers perf_event_max_sample_rate. Prints how often the leader was throttled.
 */
CASE(throttled_group)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 300000,
	};
	struct tracer *tracer = tracer_open(&attr, 256 * KiB, STREAM);
	int sibling = join_group(&clock, tracer);

	enable(tracer);
	for (int round = 0; round < 200 && tracer->nr_throttles < 20; round++) {
		call(alpha, 200);
		for (int i = 0; i < 50; i++)
			syscall(SYS_getppid);
		collect(tracer);
	}
	close(sibling);
	disable(tracer);
	trace_calls(tracer, beta, 100);
	expect_number(decode(tracer).betas, ==, 100);
	printf("%zu\n", tracer->nr_throttles);
	tracer_close(tracer);
}
