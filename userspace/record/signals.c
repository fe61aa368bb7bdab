// SPDX-License-Identifier: GPL-2.0
#include "record/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"

int signals_take(int *fd)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGCHLD };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&set, taken[i]);
	/* If SIGHUP was ignored, as under nohup(1), it stays so. */
	if (signal(SIGHUP, SIG_IGN) == SIG_IGN)
		sigdelset(&set, SIGHUP);
	else
		signal(SIGHUP, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? fail(errno, "cannot watch for signals: %m") : 0;
}

int signals_next(int fd, pid_t command)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGUSR2 || !command)
		return info.ssi_signo;
	/* Do not send a signal twice: the terminal has sent its own to the whole process group. */
	if (info.ssi_code != SI_KERNEL || getpgid(command) != getpgrp())
		kill(command, info.ssi_signo);
	return info.ssi_signo;
}
