// SPDX-License-Identifier: GPL-2.0
/*
 * The stages that trace a child process, since probes and holds make their target wait for the
 * reader. The child is a forked copy, so its code lies at the same addresses.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check/trial.h"
#include "probes/triggers.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/sysfile.h"
#include "util/verbs.h"

#define BUFFER_SIZE	(64 << 10)
#define PROBED_STEPS	2000
#define WINDOWS		3
#define LOSSLESS_STEPS	150000
#define PATIENCE_SECONDS 60

struct child {
	pid_t pid;
	int socket;
	struct triggers *triggers;
	struct trigger_hit hit;
	/* The reader leaves the ring alone until the child has been held. */
	bool slow_reader;
};

struct order {
	void (*run)(uint32_t first_step, uint32_t steps);
	uint32_t first_step, steps;
};

static void obey(int socket)
{
	struct order order;

	while (read(socket, &order, sizeof(order)) == sizeof(order)) {
		order.run(order.first_step, order.steps);
		if (write(socket, "", 1) < 0)
			break;
	}
}

static int child_start(struct child *child)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(errno, "cannot make a socket: %m");
	child->socket = ends[0];
	child->pid = fork();
	if (!child->pid) {
		close(ends[0]);
		obey(ends[1]);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	return child->pid < 0 ? fail(errno, "cannot start a process: %m") : 0;
}

static void child_end(struct child *child)
{
	triggers_free(child->triggers);
	if (child->pid > 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	if (child->pid)
		close(child->socket);
}

static bool is_running(pid_t pid)
{
	char *state = sysfile_field("State", "/proc/%d/status", pid);
	bool running = state && *state == 'R';

	free(state);
	return running;
}

static int serve(struct trial *trial, struct child *child)
{
	struct trigger_hit hit;
	int news = child->triggers ? triggers_read(child->triggers, &hit, true) : TRIGGER_NOTHING;

	if (news == TRIGGER_FIRED)
		child->hit = hit;
	if (news < 0)
		return news;
	if (!child->slow_reader || is_running(child->pid))
		return 0;
	return self_collect(&trial->self) ?: verb_perform_once(PTCAP_VERB_WAKE, NULL);
}

/* Has the child run the next steps. Unless they are @traced, their calls must not show. */
static int child_run(struct trial *trial, struct child *child,
		     void (*run)(uint32_t first_step, uint32_t steps), uint32_t steps, bool traced)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + (uint64_t)PATIENCE_SECONDS * NS_PER_SECOND;
	const struct order order = { run, trial->next_step, steps };
	struct pollfd answer = { .fd = child->socket, .events = POLLIN };
	int err = 0;
	char byte;

	trial->next_step += steps;
	if (traced)
		trial_list_steps(trial);
	trial->first_step = trial->next_step;
	if (send(child->socket, &order, sizeof(order), MSG_NOSIGNAL) < 0)
		return fail(errno, "the traced process has died: %m");
	while (!err && !answer.revents) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return fail(ETIME, "the traced process is stuck");
		poll(&answer, 1, 1);
		err = serve(trial, child);
	}
	if (!err && read(child->socket, &byte, 1) != 1)
		return fail(EIO, "the traced process has died");
	return err;
}

static int trace_child(struct trial *trial, struct child *child, unsigned int flags, uint64_t config1)
{
	int err = child_start(child) ?: self_open(&trial->self, &(struct self_options){
		.tid = child->pid, .buffer_size = BUFFER_SIZE, .flags = flags, .config1 = config1 });

	/* A probe may run code from a page of the child's own, which no decoder here could read. */
	trial->decoding.packets_only = true;
	if (!err)
		ptcap_start(trial->self.trace);
	return err;
}

/* The function is named by its offset, since the reader's file may be stripped. */
static int probe_child(struct child *child, int (*add)(struct triggers *, const char *),
		       const char *prefix)
{
	const struct trigger_target target = {
		.scope = { .pids = &child->pid, .nr_pids = 1 },
		.members = { .pids = &child->pid, .nr_pids = 1 },
	};
	char *spec = xasprintf("%s%#" PRIx64, prefix, decode_file_offset((uintptr_t)workload_probed));
	int err;

	child->triggers = triggers_new();
	err = add(child->triggers, spec) ?: triggers_attach(child->triggers, &target);
	free(spec);
	return err;
}

static void run_into_probe(uint32_t first_step, uint32_t steps)
{
	workload_run(first_step, steps);
	workload_probed(first_step + steps, steps);
}

/* The trace must end with the last call before the probe. */
int stage_trigger(struct trial *trial)
{
	struct child child = { 0 };
	int err = trace_child(trial, &child, PTCAP_OPEN_SNAPSHOT, PTCAP_SKIP_UPROBES) ?:
		  probe_child(&child, triggers_add, "call:") ?:
		  child_run(trial, &child, run_into_probe, PROBED_STEPS, true);

	if (!err && child.hit.tid != child.pid)
		err = fail(EILSEQ, "the trigger did not fire in the thread that reached it");
	err = err ?: trial_verify(trial, 2);
	child_end(&child);
	return err;
}

int stage_window(struct trial *trial)
{
	struct child child = { 0 };
	int err = trace_child(trial, &child, 0, PTCAP_SKIP_UPROBES | PTCAP_WINDOWED) ?:
		  probe_child(&child, triggers_add_window, "");

	for (int i = 0; i < WINDOWS && !err; i++)
		err = child_run(trial, &child, workload_probed, PROBED_STEPS, true) ?:
		      child_run(trial, &child, workload_run, PROBED_STEPS, false);
	if (!err)
		ptcap_stop(trial->self.trace);
	err = err ?: trial_verify(trial, 2);
	child_end(&child);
	return err;
}

int stage_lossless(struct trial *trial)
{
	struct child child = { .slow_reader = true };
	int err = trace_child(trial, &child, 0, PTCAP_LOSSLESS) ?:
		  child_run(trial, &child, workload_run, LOSSLESS_STEPS, true);
	uint64_t held_ns = 0;

	if (!err)
		ptcap_stop(trial->self.trace);
	err = err ?: verb_perform_once(PTCAP_VERB_HELD_NS, &held_ns) ?: trial_verify(trial, 2);
	child_end(&child);
	if (!err && trial->result->totals.gaps)
		return fail(EILSEQ, "the buffer was full before the thread could be held");
	return err ?: held_ns ? 0 : fail(EILSEQ, "the thread was never held");
}
