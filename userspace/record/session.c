// SPDX-License-Identifier: GPL-2.0
#include "record/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "record/drain.h"
#include "record/hits.h"
#include "record/recorder.h"
#include "record/signals.h"
#include "record/tracking.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/control.h"
#include "util/error.h"

#define MAX_SIGNALS_AT_ONCE 16

/* The poll array has these, the tracking rings, the trace rings, then the processes of -p. */
enum { POLL_SIGNALS, POLL_TRIGGERS, POLL_DRAINS, POLL_CGROUP, POLL_DELAY, POLL_REMOTE, POLL_RINGS };

static int open_processes(struct session *session)
{
	const struct number_set *pids = &session->options->pids;

	for (size_t i = 0; i < pids->count; i++) {
		int fd = syscall(SYS_pidfd_open, pids->items[i], 0);

		if (fd < 0)
			return fail(errno, "cannot watch process %d: %m", pids->items[i]);
		*ARRAY_APPEND(session->pid_fds, session->nr_pid_fds) = fd;
	}
	for (size_t i = 0; i < session->options->tids.count; i++)
		number_set_add(&session->live_tids, session->options->tids.items[i]);
	return 0;
}

static void list_cgroup(void *cgroup, struct number_set *pids)
{
	cgroup_list(cgroup, pids);
}

static int attach_triggers(struct session *session)
{
	const struct capture_options *options = session->options;
	struct trigger_target target = {
		.scope = tracer_scope(&session->tracer),
		.members = { .pids = options->pids.items, .nr_pids = options->pids.count },
		.ledger = session->output.ledger,
		.with_call_stack = options->call_stack,
		.freeze_later = options->after_ns,
	};
	struct number_set members = { 0 };
	int err;

	if (traces_command(options)) {
		target.members.pids = &session->tracer.first_pid;
		target.members.nr_pids = 1;
	}
	target.members.is_everyone = !target.members.nr_pids && !options->cgroup;
	if (options->cgroup) {
		target.members.list_cgroup = list_cgroup;
		target.members.context = &session->cgroup;
		cgroup_list(&session->cgroup, &members);
		target.scope = (struct symbol_scope){ .pids = members.items, .nr_pids = members.count };
	}
	err = triggers_attach(options->triggers, &target);
	free(members.items);
	/* A diagnosis takes descriptors too. */
	return !err || err == -EMFILE ? err : diagnose_bpf() ?: err;
}

static int go_live(struct session *session)
{
	if (session->recorder)
		recorder_note_enabled(session->recorder);
	session->is_live = true;
	return hits_set_quiet(session);
}

static int set_paused(struct session *session, bool paused)
{
	if (session->recorder && session->tracer.paused && !paused)
		recorder_note_enabled(session->recorder);
	return tracer_pause(&session->tracer, paused) ?: hits_set_quiet(session);
}

static int start(struct session *session)
{
	const struct capture_options *options = session->options;
	struct output *output = &session->output;
	int err = trace_prepare(&output->file, options->output);

	if (!err && options->switch_output && output->file.is_stream)
		err = fail(EINVAL, "--switch-output makes files, so it cannot write to %s",
			   options->output);
	if (!err && options->on_snapshot && output->file.is_stream)
		err = fail(EINVAL, "--on-snapshot needs a file, and %s is none", options->output);
	if (!err && options->command)
		err = command_fork(&session->command, options->command,
				   !strcmp(options->output, "-"));
	err = err ?: signals_take(&session->signal_fd) ?: open_processes(session);
	err = err ?: cgroup_open(&session->cgroup, options->cgroup);
	err = err ?: tracer_open(&session->tracer, options, session->command.pid, session->cgroup.fd);
	if (!err && options->delay.starts_paused)
		err = tracer_pause(&session->tracer, true);
	err = err ?: hits_set_quiet(session) ?: attach_triggers(session);
	if (err)
		return err;

	if (options->lossless) {
		session->wake_fd = control_open(PTCAP_VERB_WAKE);
		if (session->wake_fd < 0)
			return session->wake_fd;
	}
	output_check_kernel(output);
	if (options->snapshots)
		session->recorder = recorder_new(&session->tracer, output);
	else
		err = output_open(output) ?:
		      drains_start(&session->drains, &session->tracer, output);
	err = err ?: tracking_describe_existing(session) ?: tracking_catch_up(session);
	if (err)
		return err;

	if (!traces_command(options))
		tracer_enable(&session->tracer, true);
	err = go_live(session) ?: command_release(&session->command) ?:
	      delay_timer_start(&session->delay, &options->delay);
	return err || options->snapshots ? err : output_commit(output);
}

static void note_target_end(struct session *session, int wait_status)
{
	session->done = session->target_ended = true;
	session->wait_status = wait_status;
}

static void note_signal(struct session *session, int number)
{
	switch (number) {
	case SIGCHLD:
		hits_tend_files(session);
		if (!session->command.pid || !command_reap(&session->command, false))
			break;
		if (traces_command(session->options))
			note_target_end(session, session->command.wait_status);
		session->done = true;
		break;
	default:
		/* A command is recorded to its end, unless the user insists. */
		session->done |= session->interrupted || session->recorder ||
				 !traces_command(session->options);
		session->interrupted = true;
	}
}

/* The kernel hands out the lowest number first, so SIGUSR2s alone could keep the rest waiting. */
static int read_signals(struct session *session)
{
	bool asked = false;

	for (int i = 0; i < MAX_SIGNALS_AT_ONCE && !session->done; i++) {
		int number = signals_next(session->signal_fd, session->command.pid);

		if (!number)
			break;
		if (number == SIGUSR2)
			asked = true;
		else
			note_signal(session, number);
	}
	return asked && session->recorder ? hits_snapshot_now(session, TRIGGER_SIGUSR2) : 0;
}

static int read_remote(struct session *session)
{
	enum remote_command command = remote_read(&session->remote);
	int err = 0;

	if (command == REMOTE_ENABLE || command == REMOTE_DISABLE)
		err = set_paused(session, command == REMOTE_DISABLE);
	else if (command == REMOTE_SNAPSHOT && session->recorder)
		err = hits_snapshot_now(session, TRIGGER_CONTROL);
	else if (command == REMOTE_SNAPSHOT)
		warning("--control: 'ptcap record' writes everything, and takes no snapshot");
	else if (command == REMOTE_EVLIST)
		session->hooks->list_events(session);
	else if (command == REMOTE_STOP)
		session->done = session->stopped = true;
	if (!err && command != REMOTE_NONE)
		remote_acknowledge(&session->remote);
	return err;
}

/* The old cgroup is empty, or it could not have been removed. So its rings hold all that it ran. */
static int move_to_new_cgroup(struct session *session)
{
	struct tracer *tracer = &session->tracer;
	bool streams = session->drains;
	int err = streams ? drains_finish(session->drains) : hits_take_all(session);

	session->drains = NULL;
	for (size_t i = 0; session->recorder && i < tracer->nr_traced; i++)
		recorder_read_cpu(session->recorder, i);
	err = err ?: tracking_read(session) ?: tracer_move(tracer, session->cgroup.fd);
	if (!err && streams)
		err = drains_start(&session->drains, tracer, &session->output);
	return err ?: go_live(session);
}

static int follow_cgroup(struct session *session)
{
	uint64_t since = session->cgroup_seen_at;
	int err = 0;

	session->cgroup_seen_at = tracer_now(&session->tracer);
	if (!cgroup_follow(&session->cgroup))
		return tracking_describe_members(session);
	err = move_to_new_cgroup(session);
	if (!err && cgroup_was_used(&session->cgroup))
		err = output_gap(&session->output, &(struct trace_gap){
			.owner = { -1, -1 }, .time = since, .cause = PTCAP_GAP_NEW_CGROUP,
			.duration_ns = tracer_now(&session->tracer) - since });
	err = err ?: tracking_describe_members(session);
	if (!err)
		triggers_follow(session->options->triggers);
	return err;
}

static uint64_t milliseconds(void)
{
	return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* Forget the processes of -p that have ended. The last of them ends the capture. */
static void check_processes(struct session *session, struct pollfd *polls)
{
	const struct capture_options *options = session->options;
	size_t alive = 0;
	pid_t ended = 0;

	for (size_t i = 0; i < session->nr_pid_fds; i++) {
		if (polls[i].revents) {
			polls[i].fd = -1;
			ended = options->pids.items[i];
		}
		alive += polls[i].fd >= 0;
	}
	if (ended && !alive)
		note_target_end(session, triggers_ending(options->triggers, ended));
	else if (options->tids.count && !session->live_tids.count)
		note_target_end(session, -1);
}

static int wait_and_act(struct session *session, struct pollfd *polls, int timeout)
{
	struct tracer *tracer = &session->tracer;
	size_t nr_traces = session->recorder ? tracer->nr_traced : 0;
	struct pollfd *traces = polls + POLL_RINGS + tracer->nr_cpus, *pids = traces + nr_traces;
	int err;

	polls[POLL_DRAINS].fd = session->drains ? drains_fd(session->drains) : -1;
	polls[POLL_REMOTE].fd = session->remote.fd;
	for (size_t i = 0; i < tracer->nr_cpus; i++)
		ring_prepare_poll(&tracer->cpus[i].tracking, &polls[POLL_RINGS + i]);
	for (size_t i = 0; i < nr_traces; i++)
		ring_prepare_poll(&tracer->cpus[i].trace, &traces[i]);
	for (size_t i = 0; i < session->nr_pid_fds; i++)
		if (!pids[i].events)
			pids[i] = (struct pollfd){ .fd = session->pid_fds[i], .events = POLLIN };
	if (poll(polls, pids + session->nr_pid_fds - polls, timeout) < 0 && errno != EINTR)
		return fail(errno, "cannot wait for the trace: %m");

	for (size_t i = 0; i < nr_traces; i++)
		if (traces[i].revents)
			recorder_read_cpu(session->recorder, i);
	err = tracking_read(session);
	session->done |= polls[POLL_DRAINS].revents;
	if (!err && polls[POLL_TRIGGERS].revents)
		err = hits_read(session);
	if (!err && !session->done && polls[POLL_CGROUP].revents)
		err = follow_cgroup(session);
	if (!err && polls[POLL_DELAY].revents)
		err = set_paused(session, delay_timer_expired(&session->delay));
	if (!err && !session->done && polls[POLL_REMOTE].revents)
		err = read_remote(session);
	if (!err && !session->done && polls[POLL_SIGNALS].revents)
		err = read_signals(session);
	check_processes(session, pids);
	return err;
}

static int stream(struct session *session, struct pollfd *polls)
{
	uint64_t flushed = milliseconds();
	int err = 0;

	while (!err && !session->done) {
		err = wait_and_act(session, polls, FLUSH_INTERVAL_MS / 2);
		if (!err && milliseconds() - flushed >= FLUSH_INTERVAL_MS) {
			uint64_t whole_until = drains_whole_until(session->drains);

			err = tracking_catch_up(session) ?:
			      perf_writer_flush(session->output.writer, whole_until);
			flushed = milliseconds();
			binaries_save(session->output.binaries, false);
			session->hooks->progress(session);
		}
	}
	return err;
}

static int keep_snapshots(struct session *session, struct pollfd *polls)
{
	int err = 0;

	while (!err && !session->done) {
		int wait_ms = -1;

		err = hits_take_due(session, &wait_ms);
		if (!err && !session->done)
			err = wait_and_act(session, polls, wait_ms);
	}
	return err;
}

static int loop(struct session *session)
{
	struct pollfd *polls = xcalloc(POLL_RINGS + 2 * session->tracer.nr_cpus +
				       session->nr_pid_fds, sizeof(*polls));
	int err;

	polls[POLL_SIGNALS].fd = session->signal_fd;
	polls[POLL_TRIGGERS].fd = triggers_fd(session->options->triggers);
	polls[POLL_CGROUP].fd = session->cgroup.watch_fd;
	polls[POLL_DELAY].fd = session->delay.fd;
	for (size_t i = 0; i < POLL_RINGS; i++)
		polls[i].events = POLLIN;

	session->hooks->live(session);
	err = session->drains ? stream(session, polls) : keep_snapshots(session, polls);
	free(polls);
	return err;
}

static int read_statistics(struct session *session)
{
	const struct capture_options *options = session->options;
	uint64_t missed = 0;
	int err = 0;

	if (options->lossless)
		err = control_perform_once(PTCAP_VERB_HELD_NS, &session->held_ns);
	if (options->lossless || options->call_stack || triggers_have_windows(options->triggers))
		err = err ?: control_perform_once(PTCAP_VERB_MISSED_TASKS, &missed);
	if (missed)
		warning("the kernel had no memory for %" PRIu64 " threads, which went without "
			"holds, windows and call stacks", missed);
	/* Such a thread is never inside a window, so nothing of it was traced. */
	if (missed && triggers_have_windows(options->triggers))
		ledger_add_not_followed(session->output.ledger, -1, 0, 0);
	if (!err && session->output.writer)
		err = output_waiting_gaps(&session->output);
	return err;
}

/* Keeps the text of the first error. */
static void note_error(int *first, char **text, int err)
{
	if (*first || !err)
		return;
	*first = err;
	*text = xstrdup(error_text());
}

static void initialize(struct session *session)
{
	const struct capture_options *options = session->options;
	struct output *output = &session->output;

	session->signal_fd = session->wake_fd = session->delay.fd = -1;
	session->cgroup.fd = session->cgroup.watch_fd = -1;
	session->remote = (struct remote){ .fd = options->control_fd, .ack_fd = options->ack_fd,
					   .event = options->event.name };
	session->on_snapshot.command = options->on_snapshot;
	session->rotation = (struct rotation){ .max_files = options->max_files,
					       .max_size = options->max_size };
	output->tracer = &session->tracer;
	output->ledger = ledger_new();
	output->cache = options->cache ? cache_new(options->cache, options->max_cache) : NULL;
	if (output->cache && options->switch_output)
		cache_also_beside(output->cache, options->output);
	output->binaries = binaries_new(output->cache);
}

int session_run(struct session *session)
{
	char *text = NULL;
	int err = 0;

	initialize(session);
	note_error(&err, &text, start(session) ?: loop(session));

	if (session->drains) {
		note_error(&err, &text, drains_finish(session->drains));
		note_error(&err, &text, tracking_catch_up(session));
	} else if (!err) {
		note_error(&err, &text, hits_finish(session));
	}
	triggers_finish(session->options->triggers);
	if (session->output.last_path)
		note_error(&err, &text, read_statistics(session));
	recorder_free(session->recorder);
	/* This lets go of threads that are held. */
	tracer_close(&session->tracer);
	note_error(&err, &text, output_close(&session->output, session->held_ns));
	hits_tend_files(session);
	if (err)
		fail(-err, "%s", text);
	free(text);
	return err;
}

/* A signal goes on to the command, and ends the wait for the runs of --on-snapshot. */
static void wait_for_children(struct session *session)
{
	struct pollfd signals = { .fd = session->signal_fd, .events = POLLIN };

	/* perf does this too, since the command may be there only to keep the capture going. */
	if (session->stopped && session->command.pid)
		kill(session->command.pid, SIGTERM);
	while (!command_reap(&session->command, false) || session->on_snapshot.count) {
		int signal;

		poll(&signals, 1, -1);
		signal = signals_next(session->signal_fd, session->command.pid);
		if (signal == SIGCHLD)
			hits_tend_files(session);
		else if (signal && signal != SIGUSR2)
			on_snapshot_free(&session->on_snapshot);
	}
}

void session_end(struct session *session)
{
	output_free(&session->output);
	detach_finder_free(&session->detached);
	hotplug_finder_free(&session->hotplug);
	cgroup_close(&session->cgroup);
	if (session->wake_fd >= 0)
		close(session->wake_fd);
	if (session->delay.fd >= 0)
		close(session->delay.fd);
	records_free(&session->tracking);
	while (session->nr_pid_fds)
		close(session->pid_fds[--session->nr_pid_fds]);
	free(session->pid_fds);
	free(session->live_tids.items);
	free(session->described.items);

	wait_for_children(session);
	rotation_free(&session->rotation);
}
