// SPDX-License-Identifier: GPL-2.0
/*
 * The stages that test the rings. The thread traces itself, and reads its own ring between batches
 * of steps, so nothing depends on how it is scheduled.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "check/trial.h"
#include "symbols/filter.h"
#include "util/array.h"
#include "util/error.h"
#include "util/verbs.h"

#define STREAM_SIZE	(32 << 10)
#define STREAM_STEPS	40000
#define RING_SIZE	PTCAP_MIN_ABS_HEAD_SIZE
#define WRAP_STEPS	100000
#define SNAPSHOTS	6
#define SNAPSHOT_STEPS	5000
#define FILTER_STEPS	20000

static int open_stream(struct trial *trial)
{
	return self_open(&trial->self, &(struct self_options){ .buffer_size = STREAM_SIZE });
}

static int start_ring(struct trial *trial)
{
	int err = self_open(&trial->self, &(struct self_options){ .buffer_size = RING_SIZE,
								  .flags = PTCAP_OPEN_SNAPSHOT });

	if (!err)
		ptcap_start(trial->self.trace);
	return err;
}

/* While the thread stays on its CPU, only a PMI tells it of new trace. */
static int stream(struct trial *trial, uint32_t steps)
{
	int err = 0;

	ptcap_start(trial->self.trace);
	for (uint32_t done = 0; done < steps && !err; done += BATCH_STEPS) {
		trial_run(trial, BATCH_STEPS);
		err = self_collect(&trial->self);
	}
	ptcap_stop(trial->self.trace);
	return err ?: trial_verify(trial, 2);
}

int stage_streaming(struct trial *trial)
{
	return open_stream(trial) ?: stream(trial, STREAM_STEPS);
}

int stage_migration(struct trial *trial)
{
	struct number_set cpus = { 0 };
	int err = online_cpus(&cpus) ?: open_stream(trial);

	if (!err) {
		ptcap_start(trial->self.trace);
		err = trial_visit_cpus(trial, &cpus, true);
		ptcap_stop(trial->self.trace);
	}
	free(cpus.items);
	return err ?: trial_verify(trial, 2);
}

/* The oldest trace must survive a stalled reader, and the next must be whole. */
int stage_full_buffer(struct trial *trial)
{
	int err = open_stream(trial);

	if (err)
		return err;
	ptcap_start(trial->self.trace);
	trial_run(trial, STREAM_STEPS);
	ptcap_stop(trial->self.trace);
	err = trial_verify(trial, 32);
	if (!err && !trial->result->totals.gaps)
		return fail(EILSEQ, "a full buffer was not reported");
	return err ?: stream(trial, 4 * BATCH_STEPS);
}

static int snapshot(struct trial *trial, uint32_t steps, unsigned int share)
{
	trial_run(trial, steps);
	return verb_perform_once(PTCAP_VERB_FREEZE, NULL) ?: trial_verify(trial, share);
}

int stage_wrapping(struct trial *trial)
{
	int err = start_ring(trial) ?: snapshot(trial, WRAP_STEPS, 32);

	if (!err && trial->lapped_to <= RING_SIZE)
		return fail(EILSEQ, "aux_head does not count the laps of the ring");
	return err;
}

/* Each snapshot must hold just the steps since the one before, also where the ring wraps. */
int stage_snapshots(struct trial *trial)
{
	int err = start_ring(trial);

	for (int i = 0; i < SNAPSHOTS && !err; i++)
		err = snapshot(trial, SNAPSHOT_STEPS, 2) ?:
		      verb_perform_once(PTCAP_VERB_THAW, NULL);
	return err;
}

static int set_filter(const struct self_trace *self, struct code_range range)
{
	char *file = address_filter_file("/proc/self/exe");
	char *filter = xasprintf("filter %#" PRIx64 "/%#" PRIx64 "@%s",
				 decode_file_offset(range.start), range.end - range.start, file);
	int err = 0;

	if (ioctl(ptcap_fd(self->trace), PERF_EVENT_IOC_SET_FILTER, filter))
		err = fail(EINVAL, "the kernel refuses '%s': %s", filter, strerror(errno));
	free(filter);
	free(file);
	return err;
}

int stage_filter(struct trial *trial)
{
	trial->decoding.filter = workload_selected_range();
	return self_open(&trial->self,
			 &(struct self_options){ .buffer_size = STREAM_SIZE, .filtered = true }) ?:
	       set_filter(&trial->self, trial->decoding.filter) ?: stream(trial, FILTER_STEPS);
}
