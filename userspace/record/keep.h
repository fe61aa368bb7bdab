/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of a snapshot's file: the runs of --on-snapshot, rotation, and the cache's budget. */
#ifndef PTCAP_RECORD_KEEP_H
#define PTCAP_RECORD_KEEP_H

#include "record/events/options.h"
#include "sideband/cache.h"

struct keep;

/* It borrows its arguments. @cache may be NULL. */
struct keep *keep_new(const struct capture_options *options, struct cache *cache);
void keep_free(struct keep *keep);

/* For --rotate-earlier: count what earlier runs have left, as if this one had written it. */
void keep_take_over(struct keep *keep);

/* A snapshot is about to be written. Copies of binaries that no kept file needs may make way. */
void keep_prepare(struct keep *keep);

/* The snapshot, which is for @trigger, is in the file at @path. */
void keep_add(struct keep *keep, const char *path, const char *trigger);

/*
 * Reap and start the runs of --on-snapshot, and remove the oldest files that are past the limits.
 * The newest stays, as do the newest of each --trigger and those that a run needs.
 */
void keep_tend(struct keep *keep);

/* Tells whether a run has yet to end. */
bool keep_is_busy(const struct keep *keep);

/* Leave the runs that have started to themselves, and warn of those that have not. */
void keep_abandon_runs(struct keep *keep);

#endif
