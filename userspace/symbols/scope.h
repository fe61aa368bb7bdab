/* SPDX-License-Identifier: GPL-2.0 */
/* Where the names that a user typed are looked up. */
#ifndef PTCAP_SYMBOLS_SCOPE_H
#define PTCAP_SYMBOLS_SCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/*
 * The target's executable and libraries are those of @pids, and paths resolve
 * in their mount namespace. Without @pids they are those that @command, a name
 * as execvp() takes it, is going to load. Both may be absent.
 */
struct symbol_scope {
	const pid_t *pids;
	size_t nr_pids;
	const char *command;
	/* The names were given for an earlier build of the program, so an offset is refused. */
	bool is_redeploy;
};

#endif
