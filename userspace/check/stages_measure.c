// SPDX-License-Identifier: GPL-2.0
/* The stages that measure what only a real CPU can tell. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "check/trial.h"
#include "uapi/ptcap.h"
#include "util/clock.h"
#include "util/error.h"

#define BUFFER_SIZE	(128 << 10)
/* libptcap asks to be woken at each multiple of this. */
#define WATERMARK	(BUFFER_SIZE / 4)
#define SPEED_STEPS	25000
/* Each stage goes on for this long, within a range of rounds. */
#define MEASURE_NS	(200UL * NS_PER_MS)
#define MIN_ROUNDS	3
#define MAX_ROUNDS	500

static bool another_round(unsigned int done, uint64_t started)
{
	return done < MIN_ROUNDS ||
	       (done < MAX_ROUNDS && clock_ns(CLOCK_MONOTONIC) - started < MEASURE_NS);
}

static void note(struct trial *trial, struct measurement measurement)
{
	trial->result->measurements[trial->result->nr_measurements++] = measurement;
}

static int open_stream(struct trial *trial)
{
	return self_open(&trial->self, &(struct self_options){ .buffer_size = BUFFER_SIZE });
}

static long count_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * The head moves when the PMI arrives, so its distance past the watermark is then the skid. A
 * context switch moves the head too, so a round with one gives no sample.
 */
static int await_pmi(struct trial *trial, uint64_t *skid, unsigned int *samples)
{
	uint64_t due = (trial->self.head / WATERMARK + 1) * WATERMARK;
	long switches = 0;
	int err = 0;

	ptcap_start(trial->self.trace);
	for (uint32_t done = 0; !err && trial->self.head < due; done += BATCH_STEPS) {
		if (done > BUFFER_SIZE)
			return fail(ETIME, "no PMI comes, though the buffer must be full");
		switches = count_switches();
		trial_run(trial, BATCH_STEPS);
		err = self_collect(&trial->self);
	}
	if (switches == count_switches()) {
		*skid = MAX(*skid, trial->self.head - due);
		++*samples;
	}
	ptcap_stop(trial->self.trace);
	return err ?: trial_verify(trial, 4);
}

int stage_skid(struct trial *trial)
{
	const uint64_t margin = PTCAP_LOSSLESS_MARGIN(64UL << 10);
	uint64_t skid = 0, started = clock_ns(CLOCK_MONOTONIC);
	int err = open_stream(trial);
	unsigned int samples = 0;

	trial->decoding.packets_only = true;
	for (int round = 0; !err && round < MAX_ROUNDS && another_round(samples, started); round++)
		err = await_pmi(trial, &skid, &samples);
	if (err || !samples)
		return err;
	note(trial, (struct measurement){ "pmi_skid_bytes", "the latest PMI came after", "bytes", skid });
	note(trial, (struct measurement){ "pmi_skid_percent", "which is",
		"% of the margin of --lossless --buffer 64K", 100.0 * skid / margin });
	if (skid < margin)
		return 0;
	return fail(ETIME, "a PMI came too late for --lossless with a small buffer\n"
		    "  Use a --buffer of %s or more.", SIZE_TEXT(4 * skid));
}

static uint64_t time_steps(uint32_t first_step)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	workload_run(first_step, SPEED_STEPS);
	return clock_ns(CLOCK_MONOTONIC) - start;
}

/*
 * Compares the fastest traced round with the fastest untraced one, as those were least disturbed.
 * No steps are run twice, since a repeat would find its branches predicted.
 */
int stage_speed(struct trial *trial)
{
	const struct selftest_totals *totals = &trial->result->totals;
	uint64_t plain = UINT64_MAX, traced = UINT64_MAX, started = clock_ns(CLOCK_MONOTONIC);
	int err = open_stream(trial);
	unsigned int rounds;

	trial->decoding.packets_only = true;
	for (rounds = 0; !err && another_round(rounds, started); rounds++) {
		uint64_t time = time_steps(trial->next_step);

		plain = MIN(plain, time);
		trial->first_step = trial->next_step += SPEED_STEPS;
		ptcap_start(trial->self.trace);
		time = time_steps(trial->next_step);
		ptcap_stop(trial->self.trace);
		traced = MIN(traced, time);
		trial->next_step += SPEED_STEPS;
		err = trial_verify(trial, 8);
	}
	if (err)
		return err;
	note(trial, (struct measurement){ "trace_mb_per_second", "the trace grew by", "MB/s",
					  1e3 * totals->bytes / rounds / traced });
	note(trial, (struct measurement){ "overflows_per_mb", "with", "overflows per MB",
					  1e6 * totals->overflows / totals->bytes });
	note(trial, (struct measurement){ "slowdown", "and the workload took", "times as long",
					  (double)traced / plain });
	return 0;
}
