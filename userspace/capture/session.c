// SPDX-License-Identifier: GPL-2.0
#include "capture/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/after.h"
#include "capture/control.h"
#include "capture/drain.h"
#include "capture/existing.h"
#include "capture/recorder.h"
#include "capture/signals.h"
#include "diagnose/diagnose.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/sysfile.h"

/* The poll array: these, the tracking rings, the trace rings, then the processes of -p */
enum { POLL_SIGNALS, POLL_TRIGGERS, POLL_DRAINS, POLL_RINGS };

static int watch_processes(struct session *session)
{
	const struct number_set *pids = &session->options->pids;

	for (size_t i = 0; i < pids->count; i++) {
		int fd = syscall(SYS_pidfd_open, pids->items[i], 0);

		if (fd < 0)
			return fail(errno, "cannot watch process %d: %m", pids->items[i]);
		*ARRAY_APPEND(session->pid_fds, session->nr_pid_fds) = fd;
	}
	return 0;
}

static int attach_triggers(struct session *session)
{
	const struct capture_options *options = session->options;
	struct trigger_target target = {
		.scope = tracer_scope(&session->tracer),
		.pids = options->pids.items,
		.nr_pids = options->pids.count,
		.with_call_stack = options->call_stack,
		.freeze_later = options->after_ns,
	};
	int err;

	if (traces_command(options)) {
		target.pids = &session->tracer.first_pid;
		target.nr_pids = 1;
	}
	err = triggers_attach(options->triggers, &target);
	/* A diagnosis takes descriptors too. */
	return !err || err == -EMFILE ? err : diagnose_bpf() ?: err;
}

/* Told of a BPF program, perf would look for its code in a section of its own, not in kcore. */
static bool is_bpf_symbol(const struct perf_event_header *record,
			  void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_KSYMBOL &&
	       ((const struct perf_record_ksymbol *)record)->type == PERF_RECORD_KSYMBOL_TYPE_BPF;
}

/* Pass on session->tracking, and empty it. */
static int deliver_tracking(struct session *session)
{
	int err = 0;

	records_remove(&session->tracking, is_bpf_symbol, NULL);
	binaries_note(session->output.binaries, &session->tracking);
	if (session->recorder)
		recorder_add_tracking(session->recorder, &session->tracking);
	else
		err = output_tracking(&session->output, &session->tracking);
	session->tracking.len = 0;
	return err;
}

static int read_tracking(struct session *session)
{
	int err = 0;

	for (size_t i = 0; i < session->tracer.nr_lanes; i++)
		ring_read(&session->tracer.lanes[i].tracking, &session->tracking);
	if (session->wake_fd >= 0 && session->tracking.len)
		err = control_perform(session->wake_fd, NULL);
	if (!err && !traces_cpus(session->options))
		err = detach_watch_add(&session->detached, &session->tracking, &session->output);
	return deliver_tracking(session) ?: err;
}

/* Before a file is flushed: the output learns of all the sideband, and all the gaps, so far. */
static int catch_up(struct session *session)
{
	int err = read_tracking(session);

	/* Some gaps are certain only after a second reading. */
	err = err ?: read_tracking(session);
	return err ?: hotplug_watch_check(&session->hotplug, &session->output);
}

static int describe_existing(struct session *session)
{
	struct number_set pids = session->tracer.pids;
	int *all = NULL, err = 0;

	if (traces_command(session->options)) {
		/* The end of its exec is traced before the kernel tells its name. */
		existing_add_thread(&session->tracking, pids.items[0], pids.items[0], "ptcap-exec",
				    0);
		return deliver_tracking(session);
	}
	if (traces_cpus(session->options)) {
		pids.count = sysfile_list(&all, "/proc");
		pids.items = all;
	}
	for (size_t i = 0; !err && i < pids.count; i++) {
		existing_add_process(&session->tracking, pids.items[i]);
		err = read_tracking(session);
	}
	free(all);
	return err;
}

static int start(struct session *session)
{
	const struct capture_options *options = session->options;
	struct output *output = &session->output;
	int err = destination_prepare(&output->destination, options->output);

	if (!err && options->switch_output && output->destination.is_stream)
		err = fail(EINVAL, "--switch-output makes files, so it cannot write to %s",
			   options->output);
	if (!err && options->command)
		err = command_fork(&session->command, options->command,
				   !strcmp(options->output, "-"));
	err = err ?: signals_take(&session->signal_fd) ?: watch_processes(session);
	err = err ?: tracer_open(&session->tracer, options, session->command.pid);
	err = err ?: attach_triggers(session);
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
	err = err ?: describe_existing(session) ?: catch_up(session);
	if (err)
		return err;

	if (!traces_command(options))
		tracer_enable(&session->tracer, true);
	if (session->recorder)
		recorder_note_enabled(session->recorder);
	err = command_release(&session->command);
	return err || options->snapshots ? err : output_commit(output);
}

static int take_snapshot(struct session *session, const char *trigger,
			 const struct trigger_hit *hit)
{
	const struct snapshot *snapshot;
	bool last = hit && ++session->nr_hits == session->options->max_snapshots;
	int err = recorder_copy(session->recorder, trigger, hit, !last);

	err = err ?: catch_up(session) ?: recorder_write(session->recorder, &snapshot);
	if (err)
		return err;
	session->nr_snapshots++;
	session->hooks->snapshot(session, snapshot);
	session->done |= last || session->output.reached_max_size;
	return 0;
}

static bool wants_more_hits(const struct session *session)
{
	return !session->options->max_snapshots || session->nr_hits < session->options->max_snapshots;
}

static int take_pending_snapshot(struct session *session)
{
	struct trigger_hit hit = session->pending;

	session->pending.spec = NULL;
	if (!hit.spec)
		return 0;
	return after_end(&hit, session->options->after_ns) ?: take_snapshot(session, NULL, &hit);
}

/* The marks go before the thaw, or they would freeze again and ask for a copy without the fault. */
static int copy_spare(struct session *session, uint64_t frozen_at)
{
	int err;

	recorder_copy_spare(session->recorder);
	err = triggers_copied(session->options->triggers);
	return err || !frozen_at ? err : recorder_thaw(session->recorder, frozen_at);
}

/* One hit at a time, so that a trigger which fires without end cannot keep signals waiting. */
static int read_trigger(struct session *session)
{
	struct triggers *triggers = session->options->triggers;
	struct trigger_hit hit;
	int err, news = triggers_read(triggers, &hit);

	if (news == TRIGGER_MAY_FIRE)
		return copy_spare(session, hit.time);
	if (news != TRIGGER_FIRED)
		return news;
	if (!session->options->after_ns)
		return take_snapshot(session, NULL, &hit);
	/* Only a crash fires while an earlier hit is pending. */
	err = take_pending_snapshot(session);
	if (wants_more_hits(session))
		session->pending = hit;
	return err;
}

static void note_target_end(struct session *session, int wait_status)
{
	session->done = session->target_ended = true;
	session->wait_status = wait_status;
}

static int read_signal(struct session *session)
{
	switch (signals_next(session->signal_fd, session->command.pid)) {
	case 0:
		break;
	case SIGCHLD:
		if (!session->command.pid || !command_reap(&session->command, false))
			break;
		if (traces_command(session->options))
			note_target_end(session, session->command.wait_status);
		session->done = true;
		break;
	case SIGUSR2:
		if (session->pending.spec)
			return take_pending_snapshot(session);
		return session->recorder ? take_snapshot(session, TRIGGER_SIGUSR2, NULL) : 0;
	default:
		/* A command is recorded to its end, unless the user insists. */
		session->done |= session->interrupted || session->recorder ||
				 !traces_command(session->options);
		session->interrupted = true;
	}
	return 0;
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
}

static int wait_and_act(struct session *session, struct pollfd *polls, int timeout)
{
	struct tracer *tracer = &session->tracer;
	size_t nr_reels = session->recorder ? tracer->nr_traced : 0;
	struct pollfd *reels = polls + POLL_RINGS + tracer->nr_lanes, *pids = reels + nr_reels;
	int err;

	for (size_t i = 0; i < tracer->nr_lanes; i++)
		ring_prepare_poll(&tracer->lanes[i].tracking, &polls[POLL_RINGS + i]);
	for (size_t i = 0; i < nr_reels; i++)
		ring_prepare_poll(&tracer->lanes[i].trace, &reels[i]);
	for (size_t i = 0; i < session->nr_pid_fds; i++)
		if (!pids[i].events)
			pids[i] = (struct pollfd){ .fd = session->pid_fds[i], .events = POLLIN };
	if (poll(polls, pids + session->nr_pid_fds - polls, timeout) < 0 && errno != EINTR)
		return fail(errno, "cannot wait for the trace: %m");

	for (size_t i = 0; i < nr_reels; i++)
		if (reels[i].revents)
			recorder_read_lane(session->recorder, i);
	err = read_tracking(session);
	if (!err && polls[POLL_TRIGGERS].revents)
		err = read_trigger(session);
	if (!err && !session->done && polls[POLL_SIGNALS].revents)
		return read_signal(session);
	check_processes(session, pids);
	session->done |= polls[POLL_DRAINS].revents;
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

			err = catch_up(session) ?:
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
		int wait_ms = 0;

		if (session->pending.spec)
			wait_ms = after_wait_ms(&session->pending, session->options->after_ns);
		if (wait_ms < 0)
			err = wait_ms;
		else if (session->pending.spec && !wait_ms)
			err = take_pending_snapshot(session);
		else
			err = wait_and_act(session, polls, wait_ms ?: -1);
	}
	return err;
}

static int loop(struct session *session)
{
	struct pollfd *polls = xcalloc(POLL_RINGS + 2 * session->tracer.nr_lanes +
				       session->nr_pid_fds, sizeof(*polls));
	int err;

	polls[POLL_SIGNALS].fd = session->signal_fd;
	polls[POLL_TRIGGERS].fd = triggers_fd(session->options->triggers);
	polls[POLL_DRAINS].fd = session->drains ? drains_fd(session->drains) : -1;
	for (size_t i = 0; i < POLL_RINGS; i++)
		polls[i].events = POLLIN;

	session->hooks->live(session);
	err = session->drains ? stream(session, polls) : keep_snapshots(session, polls);
	free(polls);
	return err;
}

/* A crash ends the command, and its hit may be read after the news of that. */
static int last_snapshot(struct session *session)
{
	const struct capture_options *options = session->options;
	int err = 0;

	tracer_enable(&session->tracer, false);
	if (wants_more_hits(session))
		err = read_trigger(session);
	err = err ?: take_pending_snapshot(session);
	if (err || session->nr_snapshots || !options->exit_snapshot)
		return err;
	session->took_last = true;
	return take_snapshot(session, session->interrupted ? TRIGGER_INTERRUPT : TRIGGER_EXIT,
			     NULL);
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
	if (!err && missed && triggers_have_windows(options->triggers) && session->output.writer)
		err = output_gap(&session->output, &(struct trace_gap){
			.owner = { -1, -1 }, .cause = PTCAP_GAP_DETACHED }) ?:
		      output_waiting_gaps(&session->output);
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

int session_run(struct session *session)
{
	char *text = NULL;
	int err = 0;

	session->signal_fd = session->wake_fd = -1;
	session->output.tracer = &session->tracer;
	session->output.binaries = binaries_new(session->options->cache);
	note_error(&err, &text, start(session) ?: loop(session));

	if (session->drains) {
		note_error(&err, &text, drains_finish(session->drains));
		note_error(&err, &text, catch_up(session));
	} else if (!err) {
		note_error(&err, &text, last_snapshot(session));
	}
	if (!err)
		triggers_finish(session->options->triggers);
	if (session->output.last_path)
		note_error(&err, &text, read_statistics(session));
	recorder_free(session->recorder);
	/* This lets go of threads that are held. */
	tracer_close(&session->tracer);
	note_error(&err, &text, output_close(&session->output, session->held_ns));
	if (err)
		fail(-err, "%s", text);
	free(text);
	return err;
}

void session_end(struct session *session)
{
	struct pollfd signals = { .fd = session->signal_fd, .events = POLLIN };

	output_free(&session->output);
	detach_watch_free(&session->detached);
	hotplug_watch_free(&session->hotplug);
	if (session->wake_fd >= 0)
		close(session->wake_fd);
	records_free(&session->tracking);
	while (session->nr_pid_fds)
		close(session->pid_fds[--session->nr_pid_fds]);
	free(session->pid_fds);

	while (!command_reap(&session->command, false)) {
		poll(&signals, 1, -1);
		signals_next(session->signal_fd, session->command.pid);
	}
}
