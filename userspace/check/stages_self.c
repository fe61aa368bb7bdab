// SPDX-License-Identifier: GPL-2.0
/* The stages that test what else a thread can learn of itself: kernel mode, time and its callers. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include "check/trial.h"
#include "libptcap/packet.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

#define BUFFER_SIZE	(64 << 10)
#define SYSTEM_CALLS	200
#define STEPS_PER_CALL	20
#define TIMED_BATCHES	40
#define STACK_STEPS	100000
#define MAX_CALL_SIZE	8

/* Each system call must leave the kernel for where it came from, with no break in the trace. */
int stage_kernel(struct trial *trial)
{
	int err = self_open(&trial->self, &(struct self_options){ .buffer_size = BUFFER_SIZE,
								  .flags = PTCAP_OPEN_KERNEL });

	if (err)
		return err;
	trial->decoding.packets_only = true;
	ptcap_start(trial->self.trace);
	for (int i = 0; i < SYSTEM_CALLS && !err; i++) {
		trial_run(trial, STEPS_PER_CALL);
		workload_enter_kernel();
		trial_list_steps(trial);
		calls_add(&trial->ran, CALLS_KERNEL);
		err = self_collect(&trial->self);
	}
	ptcap_stop(trial->self.trace);
	return err ?: trial_verify(trial, 2);
}

static uint64_t read_tsc(void)
{
	uint64_t tsc;

	_mm_lfence();
	tsc = __rdtsc();
	_mm_lfence();
	return tsc;
}

/*
 * A decoder reads ahead, so only the call in the middle of a batch is sure to get a time within
 * that batch. @bounds has the TSC before the trace began, before each batch, and after the last.
 */
static int check_times(const struct decoding *decoding, const uint64_t *bounds, size_t *checked)
{
	uint64_t resolution = decode_resolution(decoding->config);

	for (size_t call = BATCH_STEPS / 2; call < decoding->nr_times; call += BATCH_STEPS) {
		const uint64_t *batch = bounds + 1 + call / BATCH_STEPS;
		/* Without MTC packets, the time stands still between two PSBs. */
		uint64_t earliest = resolution ? batch[0] - 2 * resolution : bounds[0];
		int64_t early = pt_tsc_distance(decoding->times[call], earliest);
		int64_t late = pt_tsc_distance(batch[1], decoding->times[call]);

		if (early > 0 || late > 0)
			return fail(EILSEQ, "the trace puts call %zu at least %" PRId64
				    " TSC ticks too %s", call, early > 0 ? early : late,
				    early > 0 ? "early" : "late");
		++*checked;
	}
	return 0;
}

static int time_batches(struct trial *trial, size_t *checked)
{
	uint64_t bounds[TIMED_BATCHES + 2];

	trial->decoding.nr_times = 0;
	bounds[0] = read_tsc();
	ptcap_start(trial->self.trace);
	for (int i = 1; i <= TIMED_BATCHES; i++) {
		bounds[i] = read_tsc();
		trial_run(trial, BATCH_STEPS);
	}
	bounds[TIMED_BATCHES + 1] = read_tsc();
	ptcap_stop(trial->self.trace);
	return trial_verify(trial, 4) ?: check_times(&trial->decoding, bounds, checked);
}

int stage_timestamps(struct trial *trial)
{
	int err = self_open(&trial->self, &(struct self_options){ .buffer_size = 2UL * BUFFER_SIZE });
	size_t checked = 0;

	trial->decoding.config = trial->self.config;
	trial->decoding.timed = true;
	for (int round = 0; round < 3 && !err; round++)
		err = time_batches(trial, &checked);
	free(trial->decoding.times);
	return err ?: checked ? 0 : fail(ENODATA, "no call before the first gap has a time");
}

struct descent {
	struct trial *trial;
	struct number_set cpus;
	int freeze_fd, err;
	/* These are the addresses that the calls return to, innermost first. */
	uintptr_t returns[1 + WORKLOAD_DEPTH];
};

/* The stack must outlast switches, other kinds of core, and the PMIs of a ring that laps. */
static void at_bottom(void *context)
{
	struct descent *descent = context;
	uint64_t count;
	long result = SYS_read;

	descent->returns[0] = (uintptr_t)__builtin_return_address(0);
	trial_visit_cpus(descent->trial, &descent->cpus, false);
	trial_run(descent->trial, STACK_STEPS);
	/* A call of the C library's read() would put frames of its own on top. */
	asm volatile("syscall" : "+a"(result) : "D"(descent->freeze_fd), "S"(&count),
		     "d"(sizeof(count)) : "rcx", "r11", "memory");
	if (result < 0)
		descent->err = fail((int)-result, "cannot freeze the trace: %m");
}

static int compare_frames(const struct descent *descent)
{
	int err = 0, fd = verb_open(PTCAP_VERB_NEXT_FRAME);

	if (fd < 0)
		return fd;
	for (size_t i = 0; i < ARRAY_SIZE(descent->returns) && !err; i++) {
		uint64_t site;

		err = verb_perform(fd, &site);
		if (!err && descent->returns[i] - site > MAX_CALL_SIZE)
			err = fail(EILSEQ, "frame %zu of the LBR's call stack is %s", i,
				   site ? "not the caller" : "missing");
	}
	close(fd);
	return err;
}

int stage_call_stack(struct trial *trial)
{
	struct descent descent = { .trial = trial };
	int err = self_open(&trial->self, &(struct self_options){
		.buffer_size = BUFFER_SIZE, .flags = PTCAP_OPEN_SNAPSHOT, .config1 = PTCAP_CALL_STACK });

	if (err)
		return err;
	descent.freeze_fd = verb_open(PTCAP_VERB_FREEZE);
	if (descent.freeze_fd < 0)
		return descent.freeze_fd;
	err = online_cpus(&descent.cpus);
	if (!err) {
		ptcap_start(trial->self.trace);
		workload_descend(at_bottom, &descent, descent.returns + 1);
	}
	close(descent.freeze_fd);
	free(descent.cpus.items);
	trial->decoding.packets_only = true;
	return err ?: descent.err ?: trial_verify(trial, 32) ?: compare_frames(&descent);
}
