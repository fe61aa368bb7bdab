// SPDX-License-Identifier: GPL-2.0
#include "record/series.h"

#include <sys/param.h>

#include "util/error.h"

/* A ring buffer of hits holds fewer than this. */
#define MAX_HITS_AT_ONCE 256

static void announce(struct series *series, const struct snapshot *snapshot)
{
	struct capture *capture = series->capture;
	struct capture_status status;

	capture->status.nr_snapshots++;
	series->passed_before += capture->status.passed_over;
	capture->status.passed_over = 0;
	status = capture_status(capture);
	series->hooks->snapshot(&status, snapshot);
	keep_add(series->keep, status.output.path, snapshot->trigger);
	/* If the capture is ending, --on-snapshot must wait until the file has been finished. */
	if (!capture->is_ending)
		keep_tend(series->keep);
}

/*
 * With --switch-output a failure loses only this snapshot: the next has a file of its own, and the
 * disk may have room again by then.
 */
static int write_snapshot(struct series *series)
{
	struct capture *capture = series->capture;
	const struct snapshot *snapshot;
	int err = capture_catch_up(capture);

	if (err)
		return err;
	keep_prepare(series->keep);
	err = recorder_write(capture->recorder, capture->status.passed_over, &snapshot);
	capture->is_ending |= output_is_full(capture->output);
	if (!err)
		announce(series, snapshot);
	if (!err || !capture->options->switch_output)
		return err;
	capture->status.nr_lost++;
	if (capture->is_ending)
		return err;
	fail(-err, "the snapshot for %s is lost: %s", snapshot->trigger, error_text());
	series->hooks->loss();
	return 0;
}

int series_take_due(struct series *series)
{
	struct capture *capture = series->capture;

	for (;;) {
		uint64_t told = capture->status.passed_over;
		int result = freeze_step(capture->freeze);
		struct freeze_counts counts = freeze_counts(capture->freeze);

		capture->is_ending |= counts.is_done;
		capture->status.nr_hits = counts.taken;
		capture->status.passed_over = counts.passed_over -
					      MIN(counts.passed_over, series->passed_before);
		if (!result && !capture->is_ending && capture->status.passed_over > told)
			capture_tell(capture, series->hooks->passed_over);
		if (result <= 0)
			return result;
		result = write_snapshot(series);
		if (result)
			return result;
	}
}

int series_request(struct series *series, const char *trigger)
{
	freeze_note_request(series->capture->freeze, trigger);
	return series_take_due(series);
}

int series_read_trigger(struct series *series)
{
	struct freeze *freeze = series->capture->freeze;
	struct trigger_hit hit;
	int err = 0;
	int news = triggers_read(series->capture->options->triggers, &hit, freeze_is_open(freeze));

	if (news == TRIGGER_FIRED)
		freeze_note_hit(freeze, &hit);
	else if (news == TRIGGER_MAY_FIRE)
		err = freeze_note_slow_handler(freeze);
	else if (news < 0)
		err = news;
	if (!err)
		err = series_take_due(series);
	return err ? err : news == TRIGGER_FIRED;
}

/*
 * Take the hits that are still queued, before the rings are closed. The hit of a crash may be read
 * only after the exit of its process has ended the capture.
 */
static int take_last_hits(struct series *series)
{
	struct freeze *freeze = series->capture->freeze;
	int more = 1;

	for (int i = 0; more > 0 && i < MAX_HITS_AT_ONCE; i++)
		more = freeze_counts(freeze).is_done ? 0 : series_read_trigger(series);
	freeze_note_last_chance(freeze);
	return more < 0 ? more : series_take_due(series);
}

int series_finish(struct series *series, const char *trigger)
{
	struct capture *capture = series->capture;
	int err = freeze_finish(capture->freeze);

	if (!err)
		err = take_last_hits(series);
	if (err || capture->status.nr_snapshots || !capture->options->exit_snapshot)
		return err;
	capture->status.took_last = true;
	return series_request(series, trigger);
}
