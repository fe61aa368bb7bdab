/* SPDX-License-Identifier: GPL-2.0 */
/* --on-snapshot: the runs of the user's command, which the capture never waits for. */
#ifndef PTCAP_RECORD_ON_SNAPSHOT_H
#define PTCAP_RECORD_ON_SNAPSHOT_H

#include <stdbool.h>

struct on_snapshot;

/* With no @command, nothing is run. */
struct on_snapshot *on_snapshot_new(const char *command);
void on_snapshot_free(struct on_snapshot *hook);

/* Have the command run for the file at @path, or warn that there are too many runs. */
void on_snapshot_add(struct on_snapshot *hook, const char *path);

/* Reap the runs that have ended, and start those that may. */
void on_snapshot_update(struct on_snapshot *hook);

/* Tells whether a run for @path, or with NULL for any, has yet to end. */
bool on_snapshot_needs(const struct on_snapshot *hook, const char *path);

/*
 * Forget all runs. Those that have started go on by themselves; each of the others gets a warning.
 */
void on_snapshot_abandon(struct on_snapshot *hook);

#endif
