// SPDX-License-Identifier: GPL-2.0
#include "record/on_snapshot.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/array.h"
#include "util/compat.h"
#include "util/error.h"

/* At most MAX_RUNNING commands run at once, and at most MAX_RUNS are running or waiting to. */
#define MAX_RUNNING	4
#define MAX_RUNS	16

struct snapshot_run {
	char *path;
	pid_t pid;	/* 0 while it waits */
};

struct on_snapshot {
	const char *command;
	struct snapshot_run runs[MAX_RUNS];
	size_t count;
};

struct on_snapshot *on_snapshot_new(const char *command)
{
	struct on_snapshot *hook = xcalloc(1, sizeof(*hook));

	hook->command = command;
	return hook;
}

void on_snapshot_free(struct on_snapshot *hook)
{
	on_snapshot_abandon(hook);
	free(hook);
}

void on_snapshot_add(struct on_snapshot *hook, const char *path)
{
	if (!hook->command)
		return;
	if (hook->count == MAX_RUNS)
		warning("--on-snapshot is not run for %s, since %d earlier runs have not ended", path,
			MAX_RUNS);
	else
		hook->runs[hook->count++] = (struct snapshot_run){ .path = xstrdup(path) };
}

/*
 * The command gets a process group of its own, so that it outlives the Ctrl-C that ends the
 * capture. Returns 0 or an errno.
 */
static int spawn(const char *command, struct snapshot_run *run)
{
	char *argv[] = { "sh", "-c", "--", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t signals;
	int errnum;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
					POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attr, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attr, &signals);

	setenv("PTCAP_FILE", run->path, true);
	errnum = posix_spawn(&run->pid, "/bin/sh", &actions, &attr, argv, environ);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

/* Start @run if it has not been. Returns whether it is still running. */
static bool advance(const char *command, struct snapshot_run *run)
{
	int status = 0, errnum = run->pid ? 0 : spawn(command, run);

	if (errnum)
		warning("cannot run --on-snapshot for %s: %s", run->path, strerror(errnum));
	else if (!waitpid(run->pid, &status, WNOHANG))
		return true;
	else if (WIFSIGNALED(status))
		warning("--on-snapshot failed for %s: %s", run->path, strsignal(WTERMSIG(status)));
	else if (status)
		warning("--on-snapshot failed for %s, with status %d", run->path, WEXITSTATUS(status));
	return false;
}

/* Runs start in the order of the array, so those that are running precede those that wait. */
void on_snapshot_update(struct on_snapshot *hook)
{
	size_t kept = 0;

	for (size_t i = 0; i < hook->count; i++) {
		if (kept >= MAX_RUNNING || advance(hook->command, &hook->runs[i]))
			hook->runs[kept++] = hook->runs[i];
		else
			free(hook->runs[i].path);
	}
	hook->count = kept;
}

bool on_snapshot_needs(const struct on_snapshot *hook, const char *path)
{
	for (size_t i = 0; i < hook->count; i++)
		if (!path || !strcmp(hook->runs[i].path, path))
			return true;
	return false;
}

void on_snapshot_abandon(struct on_snapshot *hook)
{
	for (size_t i = 0; i < hook->count; i++) {
		if (!hook->runs[i].pid)
			warning("--on-snapshot was not run for %s", hook->runs[i].path);
		free(hook->runs[i].path);
	}
	hook->count = 0;
}
