// SPDX-License-Identifier: GPL-2.0
#include "record/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/process.h"

static int cannot_run(struct command *command, int errnum)
{
	command->unrunnable = true;
	command->status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (errnum == ENOENT && !strchr(command->name, '/'))
		return fail(errnum, "cannot run '%s': it is not found in $PATH", command->name);
	return fail(errnum, "cannot run '%s': %m", command->name);
}

static void run_child(int socket, char *const *argv, bool to_stderr)
{
	int errnum;
	char go;

	/* A script's background jobs ignore it, but one that is passed on must take effect. */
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

int command_fork(struct command *command, char *const *argv, bool to_stderr)
{
	char *path = process_find_command(argv[0]);
	int sockets[2];
	pid_t pid;

	*command = (struct command){ .name = argv[0] };
	/* A name that leads nowhere is reported as that, before anything looks for its symbols. */
	if (!path)
		return cannot_run(command, ENOENT);
	free(path);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return fail(errno, "cannot start '%s': %m", argv[0]);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		run_child(sockets[1], argv, to_stderr);
	}
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return fail(errno, "cannot start '%s': %m", argv[0]);
	}
	command->pid = pid;
	command->socket = sockets[0];
	return 0;
}

static void hang_up(struct command *command)
{
	if (!command->released)
		close(command->socket);
	command->released = true;
}

int command_release(struct command *command)
{
	int errnum = 0;

	if (!command->pid)
		return 0;
	/* If a signal has ended it meanwhile, its status tells. */
	if (send(command->socket, "", 1, MSG_NOSIGNAL) == 1)
		recv(command->socket, &errnum, sizeof(errnum), 0);
	hang_up(command);
	if (!errnum)
		return 0;
	command_reap(command, true);
	return cannot_run(command, errnum);
}

bool command_reap(struct command *command, bool wait)
{
	int status;

	if (!command->pid)
		return true;
	wait |= !command->released;
	hang_up(command);
	if (waitpid(command->pid, &status, wait ? 0 : WNOHANG) != command->pid)
		return false;
	command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	command->wait_status = status;
	command->pid = 0;
	return true;
}
