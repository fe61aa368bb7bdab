/* SPDX-License-Identifier: GPL-2.0 */
/* --on-snapshot: the runs of the user's command, which the capture never waits for. */
#ifndef PTCAP_RECORD_ON_SNAPSHOT_H
#define PTCAP_RECORD_ON_SNAPSHOT_H

#include <stdbool.h>
#include <sys/types.h>

/* So many run at once, and so many run or wait. */
#define ON_SNAPSHOT_MAX_RUNNING	4
#define ON_SNAPSHOT_MAX_RUNS	16

/* Starts zeroed, but for the first. */
struct on_snapshot {
	const char *command;	/* or NULL */
	size_t count;		/* of those that run or wait */

	/* private */
	struct snapshot_run {
		char *path;
		pid_t pid;	/* 0 while it waits */
	} runs[ON_SNAPSHOT_MAX_RUNS];
};

/* Have the command run for the file at @path, or warn that there are too many runs. */
void on_snapshot_add(struct on_snapshot *hook, const char *path);

/* Reap the runs that have ended, and start those that may. */
void on_snapshot_update(struct on_snapshot *hook);

/* Tells whether a run for @path has yet to end. */
bool on_snapshot_needs(const struct on_snapshot *hook, const char *path);

/* Those that run go on by themselves. It warns of those that wait. */
void on_snapshot_free(struct on_snapshot *hook);

#endif
