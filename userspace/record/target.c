// SPDX-License-Identifier: GPL-2.0
#include "record/target.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/process.h"

#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

struct target {
	const struct capture_options *options;
	struct target_status status;

	pid_t command;
	int socket;		/* on which the command waits to be released; -1 once it is */

	int epoll_fd, *pid_fds;
	size_t nr_pid_fds, nr_ended;
	struct number_set live_tids;
};

struct target *target_new(const struct capture_options *options)
{
	struct target *target = xmalloc(sizeof(*target));

	*target = (struct target){ .options = options, .socket = -1, .epoll_fd = -1 };
	for (size_t i = 0; i < options->tids.count; i++)
		number_set_add(&target->live_tids, options->tids.items[i]);
	return target;
}

void target_free(struct target *target)
{
	if (target->epoll_fd >= 0)
		close(target->epoll_fd);
	while (target->nr_pid_fds)
		close(target->pid_fds[--target->nr_pid_fds]);
	free(target->pid_fds);
	free(target->live_tids.items);
	free(target);
}

static int cannot_run(struct target *target, int errnum)
{
	const char *name = target->options->command[0];

	target->status.is_unrunnable = true;
	target->status.exit_status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (errnum == ENOENT && !strchr(name, '/'))
		return fail(errnum, "cannot run '%s': it is not found in $PATH", name);
	return fail(errnum, "cannot run '%s': %m", name);
}

/* Wait to be released, and execute the command. If the reader ends before that, it never runs. */
static void run_child(int socket, char *const *argv, bool to_stderr)
{
	int errnum;
	char go;

	/* A script's background jobs ignore SIGINT, but one that the reader passes on must work. */
	signal(SIGINT, SIG_DFL);
	if (to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (read(socket, &go, 1) == 1) {
		execvp(argv[0], argv);
		errnum = errno;
		send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_FOUND);
}

static int fork_command(struct target *target)
{
	char *const *argv = target->options->command;
	char *path = process_find_command(argv[0]);
	int sockets[2];
	pid_t pid;

	/* Report a command that does not exist now, before a search for its symbols fails. */
	if (!path)
		return cannot_run(target, ENOENT);
	free(path);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return fail(errno, "cannot start '%s': %m", argv[0]);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		run_child(sockets[1], argv, !strcmp(target->options->output, "-"));
	}
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return fail(errno, "cannot start '%s': %m", argv[0]);
	}
	target->command = pid;
	target->socket = sockets[0];
	return 0;
}

static int watch_process(struct target *target, pid_t pid)
{
	struct epoll_event ends = { .events = EPOLLIN | EPOLLONESHOT, .data.u32 = pid };
	int fd = syscall(SYS_pidfd_open, pid, 0);

	if (fd >= 0)
		*ARRAY_APPEND(target->pid_fds, target->nr_pid_fds) = fd;
	if (fd < 0 || epoll_ctl(target->epoll_fd, EPOLL_CTL_ADD, fd, &ends))
		return fail(errno, "cannot watch process %d: %m", pid);
	return 0;
}

int target_open(struct target *target)
{
	const struct number_set *pids = &target->options->pids;
	int err = target->options->command ? fork_command(target) : 0;

	if (err || !pids->count)
		return err;
	target->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (target->epoll_fd < 0)
		return fail(errno, "cannot watch processes: %m");
	for (size_t i = 0; !err && i < pids->count; i++)
		err = watch_process(target, pids->items[i]);
	return err;
}

static void note_end(struct target *target, int wait_status)
{
	target->status.is_over = target->status.has_ended = true;
	target->status.wait_status = wait_status;
}

static void hang_up(struct target *target)
{
	if (target->socket >= 0)
		close(target->socket);
	target->socket = -1;
}

bool target_reap(struct target *target)
{
	int status, flags = target->socket < 0 ? WNOHANG : 0;

	if (!target->command)
		return true;
	hang_up(target);
	if (waitpid(target->command, &status, flags) != target->command)
		return false;
	target->command = 0;
	target->status.is_over = true;
	target->status.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	if (traces_command(target->options))
		note_end(target, status);
	return true;
}

int target_release(struct target *target)
{
	int errnum = 0;

	if (!target->command)
		return 0;
	/* If a signal has killed the child meanwhile, this fails, and its wait status tells why. */
	if (send(target->socket, "", 1, MSG_NOSIGNAL) == 1)
		recv(target->socket, &errnum, sizeof(errnum), 0);
	if (!errnum) {
		hang_up(target);
		return 0;
	}
	target_reap(target);
	return cannot_run(target, errnum);
}

pid_t target_command(const struct target *target)
{
	return target->command;
}

int target_fd(const struct target *target)
{
	return target->epoll_fd;
}

void target_check_processes(struct target *target)
{
	struct epoll_event ended;

	while (epoll_wait(target->epoll_fd, &ended, 1, 0) > 0)
		if (++target->nr_ended == target->nr_pid_fds)
			note_end(target, triggers_ending(target->options->triggers, ended.data.u32));
}

void target_note_records(struct target *target, const struct records *records)
{
	if (!target->live_tids.count)
		return;
	for_each_record(record, records)
		if (record->type == PERF_RECORD_EXIT)
			number_set_remove(&target->live_tids, ((struct perf_record_fork *)record)->tid);
	if (!target->live_tids.count && !target->status.has_ended)
		note_end(target, -1);
}

struct target_status target_status(const struct target *target)
{
	return target->status;
}
