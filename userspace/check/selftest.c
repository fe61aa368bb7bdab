// SPDX-License-Identifier: GPL-2.0
/*
 * The thread traces itself, and reads its own ring between batches of steps, so
 * nothing depends on how it is scheduled. A CPU may lose trace, by an overflow or
 * a late PMI, provided that it says so and that most of the trace is there.
 */
#include "check/selftest.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "check/decode.h"
#include "check/self.h"
#include "libptcap/pmu.h"
#include "symbols/filter.h"
#include "util/array.h"
#include "util/control.h"
#include "util/error.h"
#include "util/numbers.h"

/* A step makes about three bytes of trace. */
#define STREAM_SIZE	(32 << 10)
#define STREAM_STEPS	40000
#define BATCH_STEPS	250
#define RING_SIZE	PTCAP_MIN_ABS_HEAD_SIZE
#define WRAP_STEPS	100000
#define SNAPSHOTS	6
#define SNAPSHOT_STEPS	5000
#define FILTER_STEPS	5000

struct test {
	struct self_trace self;
	const struct code_range *filter;
	uint32_t first_step, next_step;	/* those that are not verified yet */
	uint64_t lapped_to;		/* that of the last trace that was verified */
	struct selftest_totals *totals;
};

static void run(struct test *test, uint32_t steps)
{
	workload_run(test->next_step, steps);
	test->next_step += steps;
}

/* The trace is decoded piece by piece, since the end of one may be cut off by a gap. */
static int decode_pieces(struct test *test, struct calls *seen)
{
	const struct self_trace *self = &test->self;
	size_t from = 0;
	int err = 0;

	for (size_t i = 0; i <= self->nr_gaps && !err; i++) {
		size_t to = i < self->nr_gaps ? self->gaps[i] : self->bytes.len;

		if (to > from)
			err = decode_calls(self->bytes.buf + from, to - from, test->filter, seen,
					   &test->totals->overflows);
		if (i < self->nr_gaps)
			calls_add(seen, CALLS_GAP);
		from = to;
	}
	return err;
}

/*
 * Compare the trace with the steps since the last call. It must have one in
 * @share of their calls at least. The trace is stopped.
 */
static int verify(struct test *test, unsigned int share)
{
	struct self_trace *self = &test->self;
	struct calls ran = { 0 }, seen = { 0 };
	int err = self_collect(self);
	size_t decoded;

	for (; test->first_step < test->next_step; test->first_step++) {
		uint8_t leaf = workload_leaf_of(test->first_step);

		if (!test->filter || workload_is_selected(leaf))
			calls_add(&ran, leaf);
	}
	if (self->lapped_to)
		calls_add(&seen, CALLS_GAP);
	err = err ?: decode_pieces(test, &seen) ?: calls_compare(&ran, &seen);
	decoded = calls_without_gaps(&seen);
	if (!err && decoded < ran.count / share)
		err = fail(ENODATA, "the trace has only %zu of %zu calls", decoded, ran.count);

	test->totals->calls += ran.count;
	test->totals->decoded += decoded;
	test->totals->bytes += self->bytes.len;
	test->totals->gaps += self->nr_gaps;
	test->lapped_to = self->lapped_to;
	self_forget(self);
	free(seen.items);
	free(ran.items);
	return err;
}

/* While the thread stays on its CPU, only a PMI tells it of new trace. */
static int stream(struct test *test, uint32_t steps)
{
	int err = 0;

	ptcap_start(test->self.trace);
	for (uint32_t done = 0; done < steps && !err; done += BATCH_STEPS) {
		run(test, BATCH_STEPS);
		err = self_collect(&test->self);
	}
	ptcap_stop(test->self.trace);
	return err ?: verify(test, 2);
}

static int test_streaming(struct test *test)
{
	return stream(test, STREAM_STEPS);
}

static int visit_cpus(struct test *test, const struct number_set *cpus, cpu_set_t *one, size_t size)
{
	int err = 0;

	ptcap_start(test->self.trace);
	for (size_t i = 0; i < cpus->count && !err; i++) {
		CPU_ZERO_S(size, one);
		CPU_SET_S(cpus->items[i], size, one);
		/* It fails for a CPU outside this process's cpuset. */
		if (sched_setaffinity(0, size, one))
			continue;
		run(test, BATCH_STEPS);
		err = self_collect(&test->self);
	}
	ptcap_stop(test->self.trace);
	return err ?: verify(test, 2);
}

static int test_migration(struct test *test)
{
	cpu_set_t allowed[8192 / CPU_SETSIZE], one[ARRAY_SIZE(allowed)];
	struct number_set cpus = { 0 };
	int err;

	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return fail(errno, "cannot tell which CPUs this thread may use: %m");
	err = online_cpus(&cpus) ?: visit_cpus(test, &cpus, one, sizeof(one));
	sched_setaffinity(0, sizeof(allowed), allowed);
	free(cpus.items);
	return err;
}

/* The oldest trace must survive a stalled reader, and the next must be whole. */
static int test_full_buffer(struct test *test)
{
	int err;

	ptcap_start(test->self.trace);
	run(test, STREAM_STEPS);
	ptcap_stop(test->self.trace);
	err = verify(test, 32);
	if (!err && !test->totals->gaps)
		return fail(EILSEQ, "a full buffer was not reported");
	return err ?: stream(test, 4 * BATCH_STEPS);
}

static int snapshot(struct test *test, uint32_t steps, unsigned int share)
{
	run(test, steps);
	return control_perform_once(PTCAP_VERB_FREEZE, NULL) ?: verify(test, share);
}

static int test_wrapping(struct test *test)
{
	int err;

	ptcap_start(test->self.trace);
	err = snapshot(test, WRAP_STEPS, 32);
	if (!err && test->lapped_to <= RING_SIZE)
		return fail(EILSEQ, "aux_head does not count the laps of the ring");
	return err;
}

/* Each must hold just the steps since the one before, also where the ring wraps. */
static int test_snapshots(struct test *test)
{
	int err = 0;

	ptcap_start(test->self.trace);
	for (int i = 0; i < SNAPSHOTS && !err; i++)
		err = snapshot(test, SNAPSHOT_STEPS, 2) ?:
		      control_perform_once(PTCAP_VERB_THAW, NULL);
	return err;
}

static int test_filter(struct test *test)
{
	struct code_range range = workload_selected_range();
	char *file, *filter;
	int err = 0;

	if (!pmu_number(PTCAP_PMU_NAME, "nr_addr_filters"))
		return fail(EOPNOTSUPP, "this CPU has no address filters");
	test->filter = &range;
	file = address_filter_file("/proc/self/exe");
	filter = xasprintf("filter %#" PRIx64 "/%#" PRIx64 "@%s", decode_file_offset(range.start),
			   range.end - range.start, file);
	if (ioctl(ptcap_fd(test->self.trace), PERF_EVENT_IOC_SET_FILTER, filter))
		err = fail(EINVAL, "the kernel refuses '%s': %s", filter, strerror(errno));
	free(filter);
	free(file);
	err = err ?: stream(test, FILTER_STEPS);
	test->filter = NULL;
	return err;
}

static const struct stage {
	const char *name;
	int (*run)(struct test *test);
	bool overwrite;
} stages[] = {
	{ "streaming", test_streaming, false },
	{ "migration", test_migration, false },
	{ "full-buffer", test_full_buffer, false },
	{ "wrapping", test_wrapping, true },
	{ "snapshots", test_snapshots, true },
	{ "filter", test_filter, false },
};

const char *selftest_name(size_t stage)
{
	return stage < ARRAY_SIZE(stages) ? stages[stage].name : NULL;
}

int selftest_run(size_t stage, struct selftest_totals *totals)
{
	bool overwrite = stages[stage].overwrite;
	struct test test = { .totals = totals };
	int err;

	*totals = (struct selftest_totals){ 0 };
	err = self_open(&test.self, overwrite ? RING_SIZE : STREAM_SIZE,
			overwrite ? PTCAP_OPEN_SNAPSHOT : 0) ?: stages[stage].run(&test);
	self_close(&test.self);
	return err;
}
