/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of binaries, kept in perf's build-ID cache. A copy can take seconds, in which a target
 * may come and go, so copies can be left to a thread. For one calling thread only.
 */
#ifndef PTCAP_SIDEBAND_CACHE_H
#define PTCAP_SIDEBAND_CACHE_H

#include "sideband/cache_budget.h"
#include "sideband/original.h"
#include "symbols/binary.h"

#define VDSO "[vdso]"

struct cache;

/* $PERF_BUILDID_DIR or else ~/.debug, to be freed; NULL if there is no home. */
char *cache_default_directory(void);

/* @max_size bounds the bytes that this capture adds to the cache. */
struct cache *cache_new(const char *directory, uint64_t max_size);

/* Keep the copies in .debug beside the file @output too, so that they move with its directory. */
void cache_also_beside(struct cache *cache, const char *output);

struct cache_budget *cache_budget(const struct cache *cache);

/* Waits for the thread. @cache may be NULL. */
void cache_free(struct cache *cache);

bool cache_has(const struct cache *cache, struct build_id id);
bool cache_has_vdso(const struct cache *cache, struct build_id id);

/* Whether the cache has other code than that of @original under the ID of @original. */
bool cache_has_rival(const struct cache *cache, const struct original *original);

/* Whether the cache has the code of @original, and all of its symbols and debug files. */
bool cache_has_all_of(const struct cache *cache, const struct original *original);

/* Returns a descriptor of the copy, or a negative number. */
int cache_open(const struct cache *cache, struct build_id id);

/* Opens the copy, which was @path in the target, with the debug files that were kept with it. */
int cache_open_binary(const struct cache *cache, struct build_id id, const char *path,
		      struct binary **binary);

/*
 * While the cache is not busy, queue some files and start to copy them. Each @original must stay
 * valid for as long as the cache is busy. What cannot be copied gets a warning.
 */
void cache_queue(struct cache *cache, const struct original *original);
void cache_start(struct cache *cache, bool in_background);
bool cache_is_busy(struct cache *cache);
void cache_wait(struct cache *cache);

/* Store the ELF file @image at once, unless the cache has it. Returns whether it has it now. */
bool cache_add_image(struct cache *cache, const char *path, struct build_id id,
		     const struct records *image);

/* As cache_add_image(), for this process's vDSO. It sets @id. */
bool cache_add_vdso(struct cache *cache, struct build_id *id);

#endif
