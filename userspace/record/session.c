// SPDX-License-Identifier: GPL-2.0
#include "record/session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "record/remote.h"
#include "record/series.h"
#include "record/signals.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/verbs.h"

#define MAX_SIGNALS_AT_ONCE 16

/* The poll array has these, then the tracking rings, then a flight recorder's trace rings. */
enum {
	POLL_SIGNALS, POLL_TRIGGERS, POLL_DRAINS, POLL_NEWS, POLL_CPUS, POLL_DELAY, POLL_REMOTE,
	POLL_TARGET, POLL_RINGS
};

struct session {
	struct capture capture;
	const struct capture_hooks *hooks;
	struct keep *keep;
	struct series series;
	struct remote *remote;
	struct delay_timer delay;
	int signal_fd;
	bool interrupted, stopped;
};

struct session *session_new(const struct capture_options *options, const struct capture_hooks *hooks)
{
	struct session *session = xmalloc(sizeof(*session));

	*session = (struct session){ .hooks = hooks, .delay.fd = -1, .signal_fd = -1 };
	capture_init(&session->capture, options);
	session->keep = keep_new(options, session->capture.cache);
	session->series = (struct series){ .capture = &session->capture, .keep = session->keep,
					   .hooks = hooks };
	session->remote = remote_new(options->control_fd, options->ack_fd, options->event.name);
	return session;
}

void session_free(struct session *session)
{
	if (session->delay.fd >= 0)
		close(session->delay.fd);
	remote_free(session->remote);
	keep_free(session->keep);
	capture_free(&session->capture);
	free(session);
}

struct capture_status session_status(const struct session *session)
{
	return capture_status(&session->capture);
}

static int start(struct session *session)
{
	struct capture *capture = &session->capture;
	int err = output_prepare(capture->output);

	if (!err && capture->options->rotate_earlier)
		keep_take_over(session->keep);
	if (!err)
		err = target_open(capture->target);
	if (!err)
		err = signals_take(&session->signal_fd);
	if (!err)
		err = capture_start(capture);
	if (!err)
		err = target_release(capture->target);
	if (!err)
		err = delay_timer_start(&session->delay, &capture->options->delay);
	return err || capture->recorder ? err : output_flush(capture->output, 0);
}

/*
 * Read several signals at a time: the kernel delivers the lowest number first, so a flood of
 * SIGUSR2 could keep SIGTERM and SIGCHLD waiting.
 */
static int read_signals(struct session *session)
{
	struct capture *capture = &session->capture;
	bool asked = false;

	for (int i = 0; i < MAX_SIGNALS_AT_ONCE && !capture->is_ending; i++) {
		int number = signals_next(session->signal_fd, target_command(capture->target));

		if (!number)
			break;
		if (number == SIGUSR2) {
			asked = true;
		} else if (number == SIGCHLD) {
			keep_tend(session->keep);
			target_reap(capture->target);
			capture->is_ending = target_status(capture->target).is_over;
		} else {
			/* A command is recorded to its end, unless the user insists. */
			capture->is_ending = session->interrupted || capture->recorder ||
					     !traces_command(capture->options);
			session->interrupted = true;
		}
	}
	return asked && capture->recorder ? series_request(&session->series, TRIGGER_SIGUSR2) : 0;
}

static int read_remote(struct session *session)
{
	struct capture *capture = &session->capture;
	enum remote_command command = remote_read(session->remote);
	int err = 0;

	if (command == REMOTE_ENABLE || command == REMOTE_DISABLE)
		err = freeze_pause(capture->freeze, command == REMOTE_DISABLE);
	else if (command == REMOTE_SNAPSHOT && capture->recorder)
		err = series_request(&session->series, TRIGGER_CONTROL);
	else if (command == REMOTE_SNAPSHOT)
		warning("--control: 'ptcap record' writes everything, and takes no snapshot");
	else if (command == REMOTE_EVLIST)
		capture_tell(capture, session->hooks->list_events);
	else if (command == REMOTE_STOP)
		capture->is_ending = session->stopped = true;
	if (!err && command != REMOTE_NONE)
		remote_acknowledge(session->remote);
	return err;
}

/* Wait for anything to happen, and read the rings. */
static int wait_for_news(struct session *session, struct pollfd *polls, int timeout_ms)
{
	struct capture *capture = &session->capture;
	struct tracer *tracer = capture->tracer;
	size_t nr_traces = capture->recorder ? tracer->nr_traced : 0;
	struct pollfd *traces = polls + POLL_RINGS + tracer->nr_cpus;

	polls[POLL_REMOTE].fd = remote_fd(session->remote);
	for (size_t i = 0; i < tracer->nr_cpus; i++)
		ring_prepare_poll(&tracer->cpus[i].tracking, &polls[POLL_RINGS + i]);
	if (timeout_ms < 0 || timeout_ms > TRACKING_INTERVAL_MS)
		timeout_ms = TRACKING_INTERVAL_MS;
	for (size_t i = 0; i < nr_traces; i++)
		ring_prepare_poll(&tracer->cpus[i].trace, &traces[i]);
	if (poll(polls, traces + nr_traces - polls, timeout_ms) < 0 && errno != EINTR)
		return fail(errno, "cannot wait for the trace: %m");
	for (size_t i = 0; i < nr_traces; i++)
		if (traces[i].revents)
			recorder_read_cpu(capture->recorder, i);
	return tracking_read(capture->tracking);
}

static int act_on_news(struct session *session, const struct pollfd *polls)
{
	struct capture *capture = &session->capture;
	int err = 0;

	/* After a suspend, this mends the clock by which snapshots are taken. */
	if (polls[POLL_CPUS].revents && !polls[POLL_DRAINS].revents)
		err = capture_follow_cpus(capture);
	if (!err)
		err = polls[POLL_TRIGGERS].revents ? series_read_trigger(&session->series) :
						     series_take_due(&session->series);
	err = MIN(err, 0);
	capture->is_ending |= polls[POLL_DRAINS].revents;
	if (!err && polls[POLL_DELAY].revents)
		err = freeze_pause(capture->freeze, delay_timer_expired(&session->delay));
	if (!err && !capture->is_ending && polls[POLL_REMOTE].revents)
		err = read_remote(session);
	if (!err && !capture->is_ending && polls[POLL_SIGNALS].revents)
		err = read_signals(session);
	if (!err && !capture->is_ending)
		err = capture_follow_members(capture);
	if (polls[POLL_TARGET].revents)
		target_check_processes(capture->target);
	capture->is_ending |= target_status(capture->target).is_over;
	return err;
}

static int flush_stream(struct session *session)
{
	struct capture *capture = &session->capture;
	uint64_t whole_until = drains_whole_until(capture->drains);
	int err = capture_catch_up(capture);

	if (!err)
		err = output_flush(capture->output, whole_until);
	binaries_save(capture->binaries, false);
	capture_tell(capture, session->hooks->progress);
	return err;
}

static int loop(struct session *session)
{
	struct capture *capture = &session->capture;
	struct pollfd *polls = xcalloc(POLL_RINGS + 2 * capture->tracer->nr_cpus, sizeof(*polls));
	uint64_t flushed_at = clock_ns(CLOCK_MONOTONIC);
	int err = 0;

	polls[POLL_SIGNALS].fd = session->signal_fd;
	polls[POLL_TRIGGERS].fd = triggers_fd(capture->options->triggers);
	polls[POLL_DRAINS].fd = capture->drains ? drains_fd(capture->drains) : -1;
	polls[POLL_NEWS].fd = tracking_news_fd(capture->tracking);
	polls[POLL_CPUS].fd = tracer_cpus_fd(capture->tracer);
	polls[POLL_DELAY].fd = session->delay.fd;
	polls[POLL_TARGET].fd = target_fd(capture->target);
	for (size_t i = 0; i < POLL_RINGS; i++)
		polls[i].events = POLLIN;

	capture_tell(capture, session->hooks->live);
	while (!err && !capture->is_ending) {
		err = wait_for_news(session, polls, capture->drains ? FLUSH_INTERVAL_MS / 2 :
								      freeze_wait_ms(capture->freeze));
		if (!err)
			err = act_on_news(session, polls);
		if (err || !capture->drains ||
		    (clock_ns(CLOCK_MONOTONIC) - flushed_at) / NS_PER_MS < FLUSH_INTERVAL_MS)
			continue;
		err = flush_stream(session);
		flushed_at = clock_ns(CLOCK_MONOTONIC);
	}
	free(polls);
	return err;
}

/* The first failure of a session. Later steps run all the same, and may set another error text. */
struct outcome {
	int err;
	char *text;
};

static void note_result(struct outcome *outcome, int err)
{
	if (err && !outcome->err)
		*outcome = (struct outcome){ err, xstrdup(error_text()) };
}

static void finish_trace(struct session *session, struct outcome *outcome)
{
	struct capture *capture = &session->capture;
	bool was_asked = session->interrupted || session->stopped;

	capture->is_ending = true;
	if (capture->drains || !outcome->err)
		freeze_stop_trace(capture->tracer);
	if (capture->drains) {
		note_result(outcome, drains_stop(capture->drains));
		note_result(outcome, capture_catch_up(capture));
	} else if (!outcome->err) {
		note_result(outcome, series_finish(&session->series,
						   was_asked ? TRIGGER_INTERRUPT : TRIGGER_EXIT));
	}
	triggers_finish(capture->options->triggers);
	if (capture->options->lossless && output_status(capture->output).path)
		note_result(outcome, verb_perform_once(PTCAP_VERB_HELD_NS, &capture->status.held_ns));
}

int session_run(struct session *session)
{
	struct capture *capture = &session->capture;
	struct outcome outcome = { 0 };

	note_result(&outcome, start(session));
	if (!outcome.err)
		note_result(&outcome, loop(session));
	finish_trace(session, &outcome);

	capture_close_events(capture);
	note_result(&outcome, output_close(capture->output, capture->status.held_ns));
	keep_tend(session->keep);
	if (outcome.err)
		fail(-outcome.err, "%s", outcome.text);
	free(outcome.text);
	return outcome.err;
}

/* A signal goes on to the command, and ends the wait for the runs of --on-snapshot. */
void session_wait(struct session *session)
{
	struct capture *capture = &session->capture;
	struct pollfd signals = { .fd = session->signal_fd, .events = POLLIN };

	/*
	 * After "stop", end the command, as perf does: it may be there only to keep the capture
	 * going.
	 */
	if (session->stopped && target_command(capture->target))
		kill(target_command(capture->target), SIGTERM);
	while (!target_reap(capture->target) || keep_is_busy(session->keep)) {
		int signal;

		poll(&signals, 1, -1);
		signal = signals_next(session->signal_fd, target_command(capture->target));
		if (signal == SIGCHLD)
			keep_tend(session->keep);
		else if (signal && signal != SIGUSR2)
			keep_abandon_runs(session->keep);
	}
}
