/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's build-ID cache. A copy can take seconds, in which a target may come and
 * go, so copies can be left to a thread. For one calling thread only.
 */
#ifndef PTCAP_SIDEBAND_CACHE_H
#define PTCAP_SIDEBAND_CACHE_H

#include "sideband/cache_budget.h"

#define VDSO "[vdso]"

struct cache;

/* $PERF_BUILDID_DIR or else ~/.debug, to be freed; NULL if there is no home. */
char *cache_default_directory(void);

/* @max_size bounds what is added to it. */
struct cache *cache_new(const char *directory, uint64_t max_size);

struct cache_budget *cache_budget(const struct cache *cache);

/* Waits for the thread. @cache may be NULL. */
void cache_free(struct cache *cache);

bool cache_has(const struct cache *cache, struct build_id id);

/* Returns a descriptor of the copy, or -1. */
int cache_open(const struct cache *cache, struct build_id id);

/* Copy @fd, which is -1 if @path could not be opened. If that fails, warn and return false. */
bool cache_copy(struct cache *cache, const char *path, struct build_id id, int fd);

/*
 * The same in the background. While the cache is not busy, queue some copies and
 * start them. @path and @fd must last for as long as it is busy.
 */
void cache_queue(struct cache *cache, const char *path, struct build_id id, int fd);
void cache_start(struct cache *cache);
bool cache_is_busy(struct cache *cache);
void cache_wait(struct cache *cache);

/* Store the ELF file @image, unless the cache has it. Returns as cache_copy() does. */
bool cache_add_image(struct cache *cache, const char *path, struct build_id id,
		     const struct records *image);

/* Copy this process's vDSO at once. Returns whether the cache has it. */
bool cache_add_vdso(struct cache *cache, struct build_id *id);

#endif
