// SPDX-License-Identifier: GPL-2.0
#include "record/hits.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/after.h"
#include "record/recorder.h"
#include "record/tracking.h"
#include "util/control.h"
#include "util/error.h"

static bool is_quiet_at(const struct session *session, uint64_t time)
{
	return session->tracer.paused || time < session->quiet_until;
}

int hits_set_quiet(const struct session *session)
{
	bool is_tracing = session->is_live && !session->tracer.paused;

	if (!session->options->nr_specs)
		return 0;
	return control_quiet_until(is_tracing ? session->quiet_until : PTCAP_QUIET_FOREVER);
}

/* Bring session->passed_over up to date. */
static int count_passed_over(struct session *session)
{
	uint64_t total = 0;
	int err = session->options->nr_specs ? control_perform_once(PTCAP_VERB_PASSED_OVER, &total) : 0;

	total = MAX(total, session->accounted);
	session->passed_over += total - session->accounted;
	session->accounted = total;
	return err;
}

void hits_tend_files(struct session *session)
{
	on_snapshot_update(&session->on_snapshot);
	rotation_trim(&session->rotation, &session->on_snapshot);
}

static void announce(struct session *session, const struct snapshot *snapshot)
{
	const char *path = session->output.last_path;

	session->nr_snapshots++;
	session->passed_over = 0;
	session->hooks->snapshot(session, snapshot);
	on_snapshot_add(&session->on_snapshot, path);
	if (session->options->switch_output)
		rotation_add(&session->rotation, path, session->nr_snapshots);
	/* Otherwise the file is about to be finished, which --on-snapshot should see. */
	if (!session->done)
		hits_tend_files(session);
}

/* The disk may have room again by the next snapshot, which needs nothing of this one's file. */
static int write_snapshot(struct session *session)
{
	struct cache *cache = session->output.cache;
	const struct snapshot *snapshot;
	int err;

	if (cache)
		cache_budget_advance(cache_budget(cache), session->nr_snapshots + 1,
				     rotation_oldest(&session->rotation));
	err = recorder_write(session->recorder, &snapshot);
	session->done |= session->output.reached_max_size;
	if (!err)
		announce(session, snapshot);
	if (!err || !session->options->switch_output)
		return err;
	session->nr_lost++;
	if (session->done)
		return err;
	fail(-err, "the snapshot for %s is lost: %s", snapshot->trigger, error_text());
	session->hooks->loss();
	return 0;
}

static int take_snapshot(struct session *session, const char *trigger,
			 const struct trigger_hit *hit)
{
	const struct capture_options *options = session->options;
	bool last = hit && ++session->nr_hits == options->max_snapshots;
	int err = count_passed_over(session);

	session->done |= last;
	if (hit && options->min_interval_ns) {
		session->quiet_until = hit->time + hit->after_ns + options->min_interval_ns;
		err = err ?: hits_set_quiet(session);
	}
	err = err ?: recorder_copy(session->recorder, trigger, hit, session->passed_over, !last);
	return err ?: tracking_catch_up(session) ?: write_snapshot(session);
}

static bool wants_more_hits(const struct session *session)
{
	return !session->options->max_snapshots || session->nr_hits < session->options->max_snapshots;
}

static int take_pending(struct session *session)
{
	struct trigger_hit hit = session->pending;

	session->pending.spec = NULL;
	if (!hit.spec)
		return 0;
	return after_end(&hit, session->options->after_ns) ?: take_snapshot(session, NULL, &hit);
}

int hits_take_due(struct session *session, int *wait_ms)
{
	int left;

	if (!session->pending.spec)
		return 0;
	left = after_wait_ms(&session->pending, session->options->after_ns);
	if (left <= 0)
		return left ?: take_pending(session);
	*wait_ms = left;
	return 0;
}

int hits_snapshot_now(struct session *session, const char *trigger)
{
	return session->pending.spec ? take_pending(session) : take_snapshot(session, trigger, NULL);
}

/* The marks go before the thaw, or they would freeze again and ask for a copy without the fault. */
static int copy_spare(struct session *session, uint64_t frozen_at)
{
	int err;

	recorder_copy_spare(session->recorder);
	err = triggers_copied(session->options->triggers);
	return err || !frozen_at ? err : recorder_thaw(session->recorder, frozen_at);
}

static int take_hit(struct session *session, const struct trigger_hit *hit)
{
	int err;

	if (hit->was_passed_over && is_quiet_at(session, hit->time))
		return 0;
	/* This is a crash during another's freeze. It has been counted, and gets a snapshot after all. */
	session->accounted += hit->was_passed_over;
	if (!session->options->after_ns)
		return take_snapshot(session, NULL, hit);
	err = take_pending(session);
	if (wants_more_hits(session))
		session->pending = *hit;
	return err;
}

/* Returns the news, or an error. */
static int read_news(struct session *session)
{
	bool may_fire = !session->pending.spec && !is_quiet_at(session, tracer_now(&session->tracer));
	struct trigger_hit hit;
	int err = 0, news = triggers_read(session->options->triggers, &hit, may_fire);

	if (news == TRIGGER_FIRED)
		err = take_hit(session, &hit);
	else if (news == TRIGGER_MAY_FIRE)
		err = copy_spare(session, hit.time);
	return err ?: news;
}

/* One hit at a time, so that a trigger which fires without end cannot keep signals waiting. */
int hits_read(struct session *session)
{
	int news = read_news(session);

	return MIN(news, 0);
}

int hits_take_all(struct session *session)
{
	int news;

	session->is_live = false;
	news = hits_set_quiet(session) ?: TRIGGER_FIRED;
	while (news == TRIGGER_FIRED && wants_more_hits(session))
		news = read_news(session);
	return MIN(news, 0) ?: take_pending(session);
}

/* A crash ends the command, and its hit may be read after the news of that. */
int hits_finish(struct session *session)
{
	const struct capture_options *options = session->options;
	int err;

	tracer_enable(&session->tracer, false);
	err = hits_take_all(session) ?: count_passed_over(session);
	if (err || session->nr_snapshots || !options->exit_snapshot)
		return err;
	session->took_last = true;
	return take_snapshot(session, session->interrupted || session->stopped ? TRIGGER_INTERRUPT :
										 TRIGGER_EXIT, NULL);
}
