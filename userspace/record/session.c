// SPDX-License-Identifier: GPL-2.0
#include "record/session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "record/events/cgroup.h"
#include "record/events/tracking.h"
#include "record/freeze.h"
#include "record/keep.h"
#include "record/remote.h"
#include "record/signals.h"
#include "record/stream.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/verbs.h"

#define MAX_SIGNALS_AT_ONCE 16

/* A ring buffer of hits holds fewer than this. */
#define MAX_HITS_AT_ONCE 256

/* The poll array has these, then the tracking rings, then a flight recorder's trace rings. */
enum {
	POLL_SIGNALS, POLL_TRIGGERS, POLL_DRAINS, POLL_NEWS, POLL_CPUS, POLL_DELAY, POLL_REMOTE,
	POLL_TARGET, POLL_RINGS
};

struct session {
	const struct capture_options *options;
	const struct session_hooks *hooks;
	struct ledger *ledger;
	struct cache *cache;
	struct binaries *binaries;
	struct target *target;
	struct output *output;
	struct keep *keep;
	struct remote *remote;

	/* These last while the trace does. A stream has @drains, and a flight recorder @recorder. */
	struct tracer *tracer;
	struct tracking *tracking;
	struct freeze *freeze;
	struct drains *drains;
	struct recorder *recorder;
	struct delay_timer delay;
	int signal_fd;

	/* session_status() adds what @output, @ledger and @target know. */
	struct capture_status status;
	/* How many hits had been passed over at the last snapshot */
	uint64_t passed_before;
	bool interrupted, stopped, done;
};

struct session *session_new(const struct capture_options *options, const struct session_hooks *hooks)
{
	struct session *session = xmalloc(sizeof(*session));

	*session = (struct session){ .options = options, .hooks = hooks, .status.options = options,
				     .delay.fd = -1, .signal_fd = -1 };
	session->ledger = ledger_new();
	session->cache = options->cache ? cache_new(options->cache, options->max_cache) : NULL;
	if (session->cache && options->switch_output)
		cache_also_beside(session->cache, options->output);
	session->binaries = binaries_new(session->cache);
	session->target = target_new(options);
	session->output = output_new(options, session->ledger, session->binaries);
	session->keep = keep_new(options, session->cache);
	session->remote = remote_new(options->control_fd, options->ack_fd, options->event.name);
	return session;
}

void session_free(struct session *session)
{
	if (session->delay.fd >= 0)
		close(session->delay.fd);
	remote_free(session->remote);
	keep_free(session->keep);
	output_free(session->output);
	target_free(session->target);
	binaries_free(session->binaries);
	cache_free(session->cache);
	ledger_free(session->ledger);
	free(session);
}

struct capture_status session_status(const struct session *session)
{
	struct capture_status status = session->status;

	status.output = output_status(session->output);
	status.gaps = ledger_totals(session->ledger);
	status.target = target_status(session->target);
	return status;
}

static void tell(const struct session *session, void (*hook)(const struct capture_status *status))
{
	const struct capture_status status = session_status(session);

	hook(&status);
}

static int take_tracking(void *context, struct records *records)
{
	struct session *session = context;

	target_note_records(session->target, records);
	binaries_note(session->binaries, records);
	if (!session->recorder)
		return output_tracking(session->output, records);
	recorder_add_tracking(session->recorder, records);
	return 0;
}

static int renew_cpus(struct session *session)
{
	int err = session->drains ? drains_stop(session->drains) : 0;

	if (err)
		return err;
	tracer_renew_cpus(session->tracer);
	return session->drains && !session->tracer->ended ? drains_run(session->drains) : 0;
}

/* A perf.data has one conversion from the TSC, so it cannot have both sides of a suspend right. */
static void follow_clock(struct session *session)
{
	uint64_t since = tracer_check_clock(session->tracer);

	if (!since)
		return;
	if (session->recorder)
		recorder_note_suspend(session->recorder);
	if (!output_is_open(session->output))
		return;
	ledger_add(session->ledger, &(struct trace_gap){ .owner = { -1, -1 }, .time = since,
							 .cause = PTCAP_GAP_CPU_HOTPLUG });
	notice("the machine was suspended, so the rest of this file has wrong times, and perf may "
	       "decode it under the wrong threads");
}

static int follow_cpus(struct session *session)
{
	int err;

	follow_clock(session);
	err = tracer_check_cpus(session->tracer);
	if (err > 0)
		err = renew_cpus(session);
	return err ? err : tracking_renew(session->tracking);
}

/* Before a file is flushed: the output learns of all the sideband, and the ledger of all gaps. */
static int catch_up(struct session *session)
{
	int err = tracking_catch_up(session->tracking);

	if (!err)
		err = follow_cpus(session);
	return err ? err : tracer_check_tasks(session->tracer);
}

static void announce(struct session *session, const struct snapshot *snapshot)
{
	struct capture_status status;

	session->status.nr_snapshots++;
	session->passed_before += session->status.passed_over;
	session->status.passed_over = 0;
	status = session_status(session);
	session->hooks->snapshot(&status, snapshot);
	keep_add(session->keep, status.output.path, snapshot->trigger);
	/* If the session is done, --on-snapshot must wait until the file has been finished. */
	if (!session->done)
		keep_tend(session->keep);
}

/*
 * With --switch-output a failure loses only this snapshot: the next has a file of its own, and the
 * disk may have room again by then.
 */
static int write_snapshot(struct session *session)
{
	const struct snapshot *snapshot;
	int err = catch_up(session);

	if (err)
		return err;
	keep_prepare(session->keep);
	err = recorder_write(session->recorder, session->status.passed_over, &snapshot);
	session->done |= output_is_full(session->output);
	if (!err)
		announce(session, snapshot);
	if (!err || !session->options->switch_output)
		return err;
	session->status.nr_lost++;
	if (session->done)
		return err;
	fail(-err, "the snapshot for %s is lost: %s", snapshot->trigger, error_text());
	session->hooks->loss();
	return 0;
}

/* Take the snapshots that are due, after an event of freeze.h or at its time. */
static int take_snapshots(struct session *session)
{
	for (;;) {
		uint64_t told = session->status.passed_over;
		int result = freeze_step(session->freeze);
		struct freeze_counts counts = freeze_counts(session->freeze);

		session->done |= counts.is_done;
		session->status.nr_hits = counts.taken;
		session->status.passed_over = counts.passed_over -
					      MIN(counts.passed_over, session->passed_before);
		if (!result && !session->done && session->status.passed_over > told)
			tell(session, session->hooks->passed_over);
		if (result <= 0)
			return result;
		result = write_snapshot(session);
		if (result)
			return result;
	}
}

static int request_snapshot(struct session *session, const char *trigger)
{
	freeze_note_request(session->freeze, trigger);
	return take_snapshots(session);
}

/*
 * One hit at a time, so that a trigger which fires without end cannot keep signals waiting.
 * Returns 1 if there may be more, 0, or an error.
 */
static int read_trigger(struct session *session)
{
	struct trigger_hit hit;
	int err = 0;
	int news = triggers_read(session->options->triggers, &hit, freeze_is_open(session->freeze));

	if (news == TRIGGER_FIRED)
		freeze_note_hit(session->freeze, &hit);
	else if (news == TRIGGER_MAY_FIRE)
		err = freeze_note_slow_handler(session->freeze);
	else if (news < 0)
		err = news;
	if (!err)
		err = take_snapshots(session);
	return err ? err : news == TRIGGER_FIRED;
}

/*
 * Take the hits that are still queued, before the rings are closed. The hit of a crash may be read
 * only after the exit of its process has ended the capture.
 */
static int take_last_hits(struct session *session)
{
	int more = 1;

	for (int i = 0; more > 0 && i < MAX_HITS_AT_ONCE; i++)
		more = freeze_counts(session->freeze).is_done ? 0 : read_trigger(session);
	freeze_note_last_chance(session->freeze);
	return more < 0 ? more : take_snapshots(session);
}

/*
 * Act on the module's news. It reports a CPU that has come online sooner than the kernel's uevent
 * does, and also to a reader that gets no uevents.
 */
static int follow_members(struct session *session)
{
	unsigned int news = tracking_take_news(session->tracking);

	if ((news & MEMBERSHIP_JOINED) && session->options->cgroup)
		triggers_follow(session->options->triggers);
	return news & MEMBERSHIP_CPU_ONLINE ? follow_cpus(session) : 0;
}

static void list_cgroup(void *path, struct number_set *pids)
{
	cgroup_list(path, pids);
}

static int attach_triggers(struct session *session)
{
	const struct capture_options *options = session->options;
	struct trigger_target target = {
		.scope = tracer_scope(session->tracer),
		.members = { .pids = options->pids.items, .nr_pids = options->pids.count },
		.ledger = session->ledger,
		.with_call_stack = options->call_stack,
		.freeze_later = options->after_ns,
	};
	struct number_set members = { 0 };
	int err;

	if (traces_command(options)) {
		target.members.pids = &session->tracer->first_pid;
		target.members.nr_pids = 1;
	}
	target.members.is_everyone = !target.members.nr_pids && !options->cgroup;
	if (options->cgroup) {
		target.members.list_cgroup = list_cgroup;
		target.members.context = options->cgroup;
		cgroup_list(options->cgroup, &members);
		target.scope = (struct symbol_scope){ .pids = members.items, .nr_pids = members.count };
	}
	err = triggers_attach(options->triggers, &target);
	free(members.items);
	/* diagnose_bpf() needs descriptors too, so it is of no use after EMFILE. */
	return !err || err == -EMFILE ? err : diagnose_bpf() ?: err;
}

static int open_events(struct session *session)
{
	const struct capture_options *options = session->options;
	int err = tracer_open(&session->tracer, options, target_command(session->target),
			      session->ledger);

	if (err)
		return err;
	session->status.buffer = session->tracer->buffer;
	session->tracking = tracking_new(session->tracer, take_tracking, session);
	if (options->snapshots)
		session->recorder = recorder_new(session->tracer, session->output, session->cache,
						 session->binaries);
	err = freeze_open(&session->freeze, options, session->recorder);
	return err ? err : attach_triggers(session);
}

static int open_stream(struct session *session)
{
	int err = output_open(session->output, session->tracer);

	if (err)
		return err;
	session->drains = drains_new(session->tracer, session->output);
	return drains_run(session->drains);
}

static int start(struct session *session)
{
	int err = output_prepare(session->output);

	if (!err && session->options->rotate_earlier)
		keep_take_over(session->keep);
	if (!err)
		err = target_open(session->target);
	if (!err)
		err = signals_take(&session->signal_fd);
	if (!err)
		err = open_events(session);
	if (err)
		return err;

	output_check_kernel(session->output);
	err = session->recorder ? 0 : open_stream(session);
	if (!err)
		err = tracking_start(session->tracking);
	if (!err)
		err = follow_members(session);
	if (!err)
		err = follow_cpus(session);
	if (!err)
		err = freeze_start(session->freeze, session->tracer);
	if (!err)
		err = target_release(session->target);
	if (!err)
		err = delay_timer_start(&session->delay, &session->options->delay);
	return err || session->recorder ? err : output_flush(session->output, 0);
}

/*
 * Read several signals at a time: the kernel delivers the lowest number first, so a flood of
 * SIGUSR2 could keep SIGTERM and SIGCHLD waiting.
 */
static int read_signals(struct session *session)
{
	bool asked = false;

	for (int i = 0; i < MAX_SIGNALS_AT_ONCE && !session->done; i++) {
		int number = signals_next(session->signal_fd, target_command(session->target));

		if (!number)
			break;
		if (number == SIGUSR2) {
			asked = true;
		} else if (number == SIGCHLD) {
			keep_tend(session->keep);
			target_reap(session->target);
			session->done = target_status(session->target).is_over;
		} else {
			/* A command is recorded to its end, unless the user insists. */
			session->done = session->interrupted || session->recorder ||
					!traces_command(session->options);
			session->interrupted = true;
		}
	}
	return asked && session->recorder ? request_snapshot(session, TRIGGER_SIGUSR2) : 0;
}

static int read_remote(struct session *session)
{
	enum remote_command command = remote_read(session->remote);
	int err = 0;

	if (command == REMOTE_ENABLE || command == REMOTE_DISABLE)
		err = freeze_pause(session->freeze, command == REMOTE_DISABLE);
	else if (command == REMOTE_SNAPSHOT && session->recorder)
		err = request_snapshot(session, TRIGGER_CONTROL);
	else if (command == REMOTE_SNAPSHOT)
		warning("--control: 'ptcap record' writes everything, and takes no snapshot");
	else if (command == REMOTE_EVLIST)
		tell(session, session->hooks->list_events);
	else if (command == REMOTE_STOP)
		session->done = session->stopped = true;
	if (!err && command != REMOTE_NONE)
		remote_acknowledge(session->remote);
	return err;
}

/* Wait for anything to happen, and read the rings. */
static int wait_for_news(struct session *session, struct pollfd *polls, int timeout_ms)
{
	struct tracer *tracer = session->tracer;
	size_t nr_traces = session->recorder ? tracer->nr_traced : 0;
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
			recorder_read_cpu(session->recorder, i);
	return tracking_read(session->tracking);
}

static int act_on_news(struct session *session, const struct pollfd *polls)
{
	int err = 0;

	/* After a suspend, this mends the clock by which snapshots are taken. */
	if (polls[POLL_CPUS].revents && !polls[POLL_DRAINS].revents)
		err = follow_cpus(session);
	if (!err)
		err = polls[POLL_TRIGGERS].revents ? read_trigger(session) : take_snapshots(session);
	err = MIN(err, 0);
	session->done |= polls[POLL_DRAINS].revents;
	if (!err && polls[POLL_DELAY].revents)
		err = freeze_pause(session->freeze, delay_timer_expired(&session->delay));
	if (!err && !session->done && polls[POLL_REMOTE].revents)
		err = read_remote(session);
	if (!err && !session->done && polls[POLL_SIGNALS].revents)
		err = read_signals(session);
	if (!err && !session->done)
		err = follow_members(session);
	if (polls[POLL_TARGET].revents)
		target_check_processes(session->target);
	session->done |= target_status(session->target).is_over;
	return err;
}

static int flush_stream(struct session *session)
{
	uint64_t whole_until = drains_whole_until(session->drains);
	int err = catch_up(session);

	if (!err)
		err = output_flush(session->output, whole_until);
	binaries_save(session->binaries, false);
	tell(session, session->hooks->progress);
	return err;
}

static int loop(struct session *session)
{
	struct pollfd *polls = xcalloc(POLL_RINGS + 2 * session->tracer->nr_cpus, sizeof(*polls));
	uint64_t flushed_at = clock_ns(CLOCK_MONOTONIC);
	int err = 0;

	polls[POLL_SIGNALS].fd = session->signal_fd;
	polls[POLL_TRIGGERS].fd = triggers_fd(session->options->triggers);
	polls[POLL_DRAINS].fd = session->drains ? drains_fd(session->drains) : -1;
	polls[POLL_NEWS].fd = tracking_news_fd(session->tracking);
	polls[POLL_CPUS].fd = tracer_cpus_fd(session->tracer);
	polls[POLL_DELAY].fd = session->delay.fd;
	polls[POLL_TARGET].fd = target_fd(session->target);
	for (size_t i = 0; i < POLL_RINGS; i++)
		polls[i].events = POLLIN;

	tell(session, session->hooks->live);
	while (!err && !session->done) {
		err = wait_for_news(session, polls, session->drains ? FLUSH_INTERVAL_MS / 2 :
								      freeze_wait_ms(session->freeze));
		if (!err)
			err = act_on_news(session, polls);
		if (err || !session->drains ||
		    (clock_ns(CLOCK_MONOTONIC) - flushed_at) / NS_PER_MS < FLUSH_INTERVAL_MS)
			continue;
		err = flush_stream(session);
		flushed_at = clock_ns(CLOCK_MONOTONIC);
	}
	free(polls);
	return err;
}

static int take_last_snapshots(struct session *session)
{
	int err = freeze_finish(session->freeze);

	if (!err)
		err = take_last_hits(session);
	if (err || session->status.nr_snapshots || !session->options->exit_snapshot)
		return err;
	session->status.took_last = true;
	return request_snapshot(session, session->interrupted || session->stopped ? TRIGGER_INTERRUPT :
										    TRIGGER_EXIT);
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
	session->done = true;
	if (session->drains || !outcome->err)
		freeze_stop_trace(session->tracer);
	if (session->drains) {
		note_result(outcome, drains_stop(session->drains));
		note_result(outcome, catch_up(session));
	} else if (!outcome->err) {
		note_result(outcome, take_last_snapshots(session));
	}
	triggers_finish(session->options->triggers);
	if (session->options->lossless && output_status(session->output).path)
		note_result(outcome, verb_perform_once(PTCAP_VERB_HELD_NS, &session->status.held_ns));
}

int session_run(struct session *session)
{
	struct outcome outcome = { 0 };

	note_result(&outcome, start(session));
	if (!outcome.err)
		note_result(&outcome, loop(session));
	finish_trace(session, &outcome);

	drains_free(session->drains);
	recorder_free(session->recorder);
	tracking_free(session->tracking);
	freeze_free(session->freeze);
	/* Closing the events releases the threads that --lossless holds. */
	tracer_free(session->tracer);
	note_result(&outcome, output_close(session->output, session->status.held_ns));
	keep_tend(session->keep);
	if (outcome.err)
		fail(-outcome.err, "%s", outcome.text);
	free(outcome.text);
	return outcome.err;
}

/* A signal goes on to the command, and ends the wait for the runs of --on-snapshot. */
void session_wait(struct session *session)
{
	struct pollfd signals = { .fd = session->signal_fd, .events = POLLIN };

	/*
	 * After "stop", end the command, as perf does: it may be there only to keep the capture
	 * going.
	 */
	if (session->stopped && target_command(session->target))
		kill(target_command(session->target), SIGTERM);
	while (!target_reap(session->target) || keep_is_busy(session->keep)) {
		int signal;

		poll(&signals, 1, -1);
		signal = signals_next(session->signal_fd, target_command(session->target));
		if (signal == SIGCHLD)
			keep_tend(session->keep);
		else if (signal && signal != SIGUSR2)
			keep_abandon_runs(session->keep);
	}
}
