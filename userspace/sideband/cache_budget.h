/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounds what one capture adds to the build-ID cache. At the limit, it removes those of the
 * capture's own copies that no snapshot on disk needs. Any thread may call these functions.
 */
#ifndef PTCAP_SIDEBAND_CACHE_BUDGET_H
#define PTCAP_SIDEBAND_CACHE_BUDGET_H

#include "sideband/build_id.h"
#include "util/numbers.h"

struct cache_budget;

struct cache_budget *cache_budget_new(uint64_t limit);
void cache_budget_free(struct cache_budget *budget);

/*
 * Snapshot number @current is about to be written. Of the earlier ones only those in @kept are
 * still on disk. The budget takes over @kept, and frees it.
 */
void cache_budget_advance(struct cache_budget *budget, int current, struct number_set kept);

/* The current snapshot needs the file with @id. */
void cache_budget_use(struct cache_budget *budget, struct build_id id);

/* Removes copies that are not needed until @size more bytes fit. Returns whether they do. */
bool cache_budget_make_room(struct cache_budget *budget, uint64_t size);

/* The copy @file has been made, and @link to its directory. */
void cache_budget_add(struct cache_budget *budget, struct build_id id, uint64_t size,
		      const char *file, const char *link);

#endif
