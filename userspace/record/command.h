/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND: forked first, so that events can be opened on it, and run when all is ready. */
#ifndef PTCAP_RECORD_COMMAND_H
#define PTCAP_RECORD_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

/* Zeroed, it stands for no command. */
struct command {
	pid_t pid;	/* 0 once it has ended */
	int status;	/* as a shell reports it */
	int wait_status;
	bool unrunnable;

	/* private */
	const char *name;
	int socket;
	bool released;
};

/* With @to_stderr, its output goes there. If this process ends first, it never runs. */
int command_fork(struct command *command, char *const *argv, bool to_stderr);

/* Returns when it has been executed. */
int command_release(struct command *command);

/* Returns whether it has ended. One that was not released ends at once. */
bool command_reap(struct command *command, bool wait);

#endif
