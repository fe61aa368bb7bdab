/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that targets map. Each is opened as soon as a record names it, since it may be
 * replaced or its container may end, and is copied into perf's build-ID cache once some trace
 * needs it. Only one thread may call these functions.
 */
#ifndef PTCAP_SIDEBAND_BINARIES_H
#define PTCAP_SIDEBAND_BINARIES_H

#include "perfdata/records.h"
#include "sideband/cache.h"

/* At most this many files are held open, each with up to two debug files. */
#define MAX_BINARIES 512

struct binaries;

/* @cache must outlive the result. If it is NULL, nothing is copied. */
struct binaries *binaries_new(struct cache *cache);
void binaries_free(struct binaries *binaries);

/* Open the file of each PERF_RECORD_MMAP2 in @records, and put its copy's ID into the record. */
void binaries_note(struct binaries *binaries, struct records *records);

/* Have the files of @records copied by binaries_save(), and add new ones to @build_ids. */
void binaries_want(struct binaries *binaries, const struct records *records,
		   struct records *build_ids);

/* Copy the wanted files. Without @wait a new thread does that, so block signals first. */
void binaries_save(struct binaries *binaries, bool wait);

/* Copy the vDSO. If that works, add it to @build_ids; if not, perf makes do with its own. */
void binaries_save_vdso(struct binaries *binaries, struct records *build_ids);

/* A new descriptor of the file that @map maps, or a negative number. */
int binaries_open(struct binaries *binaries, const struct perf_record_mmap2 *map);

#endif
