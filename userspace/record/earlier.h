/* SPDX-License-Identifier: GPL-2.0 */
/* For --rotate-earlier: what earlier runs, and the runs of --on-snapshot, have left on disk. */
#ifndef PTCAP_RECORD_EARLIER_H
#define PTCAP_RECORD_EARLIER_H

#include "sideband/cache_budget.h"

/*
 * Returns each name of the form @output.TIMESTAMP that is the name of a file, or the start of one.
 * They are sorted oldest first. Free them with freeargv().
 */
char **earlier_names(const char *output);

/*
 * Returns the trigger of the snapshot at @path, to be freed, or NULL if ptcap has not written it.
 * It tells @budget, unless that is NULL, of the binaries that the snapshot needs.
 */
char *earlier_read(const char *path, struct cache_budget *budget);

/* Have @budget count the copies in the cache beside @output. */
void earlier_count_cache(const char *output, struct cache_budget *budget);

/* A hook's outputs are the files whose names begin with that of its snapshot, which is @path. */
uint64_t hook_outputs_size(const char *path);
void hook_outputs_remove(const char *path);

#endif
