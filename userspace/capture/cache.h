/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-ID cache. A copy can take seconds, in which a target may come and
 * go, so a thread of the cache's own makes it. For one calling thread only.
 */
#ifndef PTCAP_CAPTURE_CACHE_H
#define PTCAP_CAPTURE_CACHE_H

#include "capture/build_id.h"

#define VDSO "[vdso]"

struct cache;

/* $PERF_BUILDID_DIR or else ~/.debug, to be freed; NULL if there is no home. */
char *cache_default_directory(void);

struct cache *cache_new(const char *directory);

/* Waits for the copies that have begun, and drops the rest. @cache may be NULL. */
void cache_free(struct cache *cache);

bool cache_has(const struct cache *cache, struct build_id id);

/* A descriptor of the copy, or -1 */
int cache_open(const struct cache *cache, struct build_id id);

/*
 * Queue a copy of @fd, which is taken over, or is -1 if @path could not be opened.
 * A failure is only warned of. This blocks if the queue is full.
 */
void cache_add(struct cache *cache, const char *path, struct build_id id, int fd);

/* Have the queue copied in the background, unless an earlier one still is. */
void cache_start(struct cache *cache);

/* Return when all is copied. */
void cache_flush(struct cache *cache);

/* Copy this process's vDSO at once. Returns whether the cache has it. */
bool cache_add_vdso(struct cache *cache, struct build_id *id);

#endif
