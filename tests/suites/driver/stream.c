// SPDX-License-Identifier: GPL-2.0
/* Buffers that fill, wrap and lap, and where PSBs come. */
#include <sys/resource.h>

#include "tracer.h"

#define GAP_FULL	(PERF_AUX_FLAG_PARTIAL | PTCAP_AUX_FLAG_FULL)
#define GAP_ERROR	(PERF_AUX_FLAG_PARTIAL | PTCAP_AUX_FLAG_ERROR)

CASE(empty_to_full)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer = tracer_open(&attr, 8 * KiB, STREAM);
	long gaps = module_total("gaps_buffer_full"), bytes = module_total("bytes");
	uint8_t before[8 * KiB];

	trace_calls(tracer, alpha, 20000);
	expect_number(tracer->page->aux_head, ==, 8 * KiB);
	expect_number(module_total("bytes") - bytes, ==, 8 * KiB);
	expect_number(module_total("gaps_buffer_full") - gaps, >=, 1);

	memcpy(before, tracer->aux, sizeof(before));
	trace_calls(tracer, beta, 100);
	expect(!memcmp(before, tracer->aux, sizeof(before)));

	collect(tracer);
	expect_number(tracer->gaps[tracer->nr_gaps - 1].position, ==, 8 * KiB);
	expect(tracer->gaps[tracer->nr_gaps - 1].flags & PERF_AUX_FLAG_TRUNCATED);
	/*
	 * The start into a full buffer has left a pending disable in the core, as it does
	 * with intel_pt. The next switch acts on that, and must not fall among the calls.
	 */
	enable(tracer);
	usleep(1000);
	disable(tracer);
	trace_calls(tracer, beta, 100);
	expect_number(decode(tracer).betas, ==, 100);
	tracer_close(tracer);
}

CASE(full_capture_goes_on_at_wake)
{
	struct perf_event_attr attr = capture_attr(0);
	struct tracer *tracer = tracer_open(&attr, 16 * KiB, STREAM);
	int wake = verb_open(PTCAP_VERB_WAKE);

	enable(tracer);
	call(alpha, 20000);
	expect(!hardware_is_tracing());
	collect(tracer);
	expect(tracer->nr_gaps);
	expect_number(tracer->gaps[0].flags, ==, GAP_FULL);
	expect(!verb_perform(wake, NULL));
	call(beta, 100);
	disable(tracer);
	expect_number(decode(tracer).betas, ==, 100);
	tracer_close(tracer);
}

/*
 * Passes @size twenty times over, and collects while the trace runs. With
 * faults, every piece must still decode, and calls may go missing only with a gap.
 */
static void stream_through(size_t size)
{
	struct perf_event_attr attr = capture_attr(0);
	int wake = verb_open(PTCAP_VERB_WAKE);
	unsigned long calls = 0;
	struct decoded decoded;
	struct tracer *tracer;

	attr.aux_watermark = size / 4;
	tracer = tracer_open(&attr, size, STREAM);
	enable(tracer);
	for (; tracer->size < 20 * size; calls += 200) {
		call(alpha, 200);
		collect(tracer);
		expect(!verb_perform(wake, NULL));
		expect_number(calls, <, 20 * size);
	}
	disable(tracer);

	decoded = decode(tracer);
	printf("gaps %zu\noverflows %lu\n", tracer->nr_gaps, decoded.overflows);
	if (tracer->nr_gaps || decoded.overflows)
		expect(decoded.alphas <= calls && decoded.alphas > calls / 2);
	else
		expect_number(decoded.alphas, ==, calls);
	tracer_close(tracer);
}

CASE(wrap)
{
	stream_through(16 * KiB);
}

/* With a page to a region, these are more than two tables hold. */
CASE(many_tables)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	long emitted = model_total("bytes"), reads;
	size_t size = 8 * MiB;
	struct tracer *tracer;

	move_to_cpu(0);
	scatter_free_pages(size);
	attr.aux_watermark = PAGE;
	tracer = tracer_open(&attr, size, STREAM);

	reads = model_total("rtit_reads");
	trace_calls(tracer, alpha, 1);
	/* OUTPUT_BASE is read only where the hardware can change tables. */
	expect_number(model_total("rtit_reads") - reads, >=, 3);

	while (tracer->size < size + MiB) {
		trace_calls(tracer, alpha, 100000);
		collect(tracer);
	}
	trace_calls(tracer, beta, 100);
	collect(tracer);
	expect_number(tracer->nr_gaps, ==, 0);
	expect_number(tracer->size, ==, model_total("bytes") - emitted);
	expect_number(decode_bytes(tracer->bytes + tracer->size - 32 * KiB, 32 * KiB).betas, ==, 100);
	tracer_close(tracer);
}

CASE(pages_above_4g)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	const char *base;

	move_to_cpu(0);
	trace_calls(tracer, alpha, 100);
	base = strstr(ask_model("msrs"), "\"output_base\": \"");
	expect_number(strtoull(strstr(base, "0x"), NULL, 16), >=, 1ULL << 32);
	expect_number(decode(tracer).alphas, ==, 100);
	tracer_close(tracer);
}

CASE(snapshot)
{
	static const size_t sizes[] = { PAGE, 16 * KiB };
	struct perf_event_attr attr = trace_attr(pmu_under_test);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct tracer *tracer = tracer_open(&attr, sizes[i], OVERWRITE);
		long pmis = model_total("pmis"), emitted = model_total("bytes");

		move_to_cpu(0);
		enable(tracer);
		call(alpha, 20000);
		call(beta, 100);
		disable(tracer);
		expect_number(model_total("pmis"), ==, pmis);
		expect_number(tracer->page->aux_head, ==, (model_total("bytes") - emitted) % sizes[i]);
		/* RTIT_CTL.ToPA: single-range output is never chosen. */
		expect(strtoull(strstr(strstr(ask_model("msrs"), "\"ctl\""), "0x"), NULL, 16) & 0x100);
		take_snapshot(tracer);
		expect_number(tracer->nr_gaps, ==, 0);
		expect_number(decode_bytes(tracer->bytes, tracer->size).betas, ==, 100);
		tracer_close(tracer);
	}
}

CASE(absolute_head)
{
	struct perf_event_attr attr = capture_attr(PTCAP_ABS_HEAD);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, OVERWRITE);
	long emitted = model_total("bytes");
	uint64_t count, head;

	enable(tracer);
	call(alpha, 100);
	expect(read(tracer->fd, &count, sizeof(count)) > 0);
	head = tracer->page->aux_head;
	expect_number(head, >, 300);
	call(alpha, 500000);
	call(beta, 100);
	disable(tracer);

	emitted = model_total("bytes") - emitted;
	expect_number(emitted, >, 20 * 64 * KiB);
	/* A single-entry CPU leaves the ends of its regions to be padded. */
	if (pmu_cap(PTCAP_PMU_NAME, "topa_multiple_entries"))
		expect_number(tracer->page->aux_head, ==, emitted);
	else
		expect_number(tracer->page->aux_head, >=, emitted);
	take_snapshot(tracer);
	expect_number(tracer->nr_aux_records, ==, tracer->nr_gaps);
	expect_number(decode_bytes(tracer->bytes + 56 * KiB, 8 * KiB).betas, ==, 100);
	tracer_close(tracer);
}

/* Returns how many times the thread was switched out. */
static long sleep_often(int times)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	for (int i = 0; i < times; i++) {
		call(beta, 1);
		usleep(2000);
	}
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_nvcsw - before.ru_nvcsw;
}

CASE(psb_on_start)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer;
	size_t start = 0;
	long switches;

	attr.config1 = PTCAP_PSB_ON_START;
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	for (unsigned long run = 1; run <= 50; run++, start = tracer->size) {
		trace_calls(tracer, alpha, run);
		collect(tracer);
		expect(starts_with_psb(tracer->bytes + start, tracer->size - start));
		expect_number(decode_bytes(tracer->bytes + start, tracer->size - start).alphas, ==, run);
	}

	enable(tracer);
	switches = sleep_often(20);
	disable(tracer);
	collect(tracer);
	expect_number(switches, >=, 10);
	expect_number(decode_bytes(tracer->bytes + start, tracer->size - start).psbs, >, switches);
	tracer_close(tracer);
}

CASE(switches_cost_no_psb)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	struct decoded decoded;

	move_to_cpu(0);
	enable(tracer);
	expect_number(sleep_often(20), >=, 10);
	disable(tracer);
	decoded = decode(tracer);
	expect_number(decoded.betas, ==, 20);
	expect_number(decoded.psbs, <=, 1 + tracer->size / (2 * KiB));
	expect_number(tracer->nr_itrace_starts, ==, 1);
	tracer_close(tracer);
}

CASE(child_inherits)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer;
	pid_t child;

	move_to_cpu(0);
	attr.inherit = 1;
	tracer = tracer_map(must_open(&attr, 0, 0), 64 * KiB, STREAM);
	enable(tracer);
	child = fork();
	if (!child) {
		sleep_often(20);
		_exit(0);
	}
	expect_success(child);
	disable(tracer);
	expect_number(decode(tracer).betas, ==, 20);
	expect_number(tracer->nr_itrace_starts, >=, 1);
	tracer_close(tracer);
}

CASE(enabled_before_mapped)
{
	struct perf_event_attr attr = trace_attr(pmu_under_test);
	struct tracer *tracer;
	int fd;

	attr.disabled = 0;
	fd = must_open(&attr, 0, -1);
	call(alpha, 10);
	tracer = tracer_map(fd, 64 * KiB, STREAM);
	sleep_often(3);
	call(alpha, 100);
	expect(hardware_is_tracing());

	munmap(tracer->aux, 64 * KiB);
	expect(!hardware_is_tracing());
	sleep_often(3);
	expect(!hardware_is_tracing());
	tracer->aux = NULL;
	tracer_close(tracer);
}

CASE(hardware_error)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer = tracer_open(&attr, 64 * KiB, STREAM);
	long errors = module_total("gaps_hardware_error");

	move_to_cpu(0);
	enable(tracer);
	call(alpha, 100);
	ask_model("preset\nerror");
	disable(tracer);
	trace_calls(tracer, beta, 100);
	expect_number(decode(tracer).betas, ==, 100);
	expect_number(tracer->nr_gaps, ==, 1);
	expect_number(tracer->gaps[0].flags, ==, GAP_ERROR);
	expect_number(module_total("gaps_hardware_error") - errors, ==, 1);
	tracer_close(tracer);
}

CASE(stale_status)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	struct tracer *tracer;

	move_to_cpu(0);
	ask_model("preset\nerror+stopped");
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	trace_calls(tracer, alpha, 100);
	expect_number(decode(tracer).alphas, ==, 100);
	expect_number(tracer->nr_gaps, ==, 0);
	tracer_close(tracer);
}

/* Many short runs, some of which end just as their PMI is due. */
CASE(start_and_stop)
{
	struct perf_event_attr attr = trace_attr(PTCAP_PMU_NAME);
	unsigned long calls = 0;
	struct tracer *tracer;

	attr.aux_watermark = PAGE;
	tracer = tracer_open(&attr, 64 * KiB, STREAM);
	for (unsigned long run = 0; run < 600; run++) {
		trace_calls(tracer, alpha, run % 97);
		calls += run % 97;
		call(beta, 10);
		expect(run % 8 || !hardware_is_tracing());
		collect(tracer);
	}
	expect_number(decode(tracer).betas, ==, 0);
	expect_number(decode(tracer).alphas, ==, calls);
	tracer_close(tracer);
}
