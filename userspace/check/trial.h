/* SPDX-License-Identifier: GPL-2.0 */
/* What the stages of the self-test share: one trace, the calls that it should hold, and the verdict. */
#ifndef PTCAP_CHECK_TRIAL_H
#define PTCAP_CHECK_TRIAL_H

#include "check/decode.h"
#include "check/self_trace.h"
#include "check/selftest.h"
#include "util/numbers.h"

/* A step makes about three bytes of trace. */
#define BATCH_STEPS 250

struct trial {
	struct self_trace self;
	/* The thread is pinned to this CPU. */
	int cpu;
	struct decoding decoding;
	/* The unverified calls: @ran, then those from @first_step up to @next_step */
	struct calls ran;
	uint32_t first_step, next_step;
	/* This is self.lapped_to of the last trace that was verified. */
	uint64_t lapped_to;
	struct selftest_result *result;
};

void trial_run(struct trial *trial, uint32_t steps);

/* Moves the calls of the steps so far into @trial->ran. */
void trial_list_steps(struct trial *trial);

/*
 * Compares the trace, which must be stopped, with the calls made since the last comparison. Gaps
 * are allowed, but at least 1/@share of the calls must be in the trace.
 */
int trial_verify(struct trial *trial, unsigned int share);

/* Runs a batch of steps on each of @cpus that the process may use, and comes back. */
int trial_visit_cpus(struct trial *trial, const struct number_set *cpus, bool collect);

/* These are the stages. Each returns 0, or fail()s. */
int stage_streaming(struct trial *trial);
int stage_migration(struct trial *trial);
int stage_full_buffer(struct trial *trial);
int stage_wrapping(struct trial *trial);
int stage_snapshots(struct trial *trial);
int stage_filter(struct trial *trial);

int stage_kernel(struct trial *trial);
int stage_timestamps(struct trial *trial);
int stage_call_stack(struct trial *trial);

int stage_trigger(struct trial *trial);
int stage_window(struct trial *trial);
int stage_lossless(struct trial *trial);

int stage_skid(struct trial *trial);
int stage_speed(struct trial *trial);

#endif
