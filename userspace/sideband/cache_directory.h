/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layout of one of perf's build-ID caches. perf finds the files of a build in the directory
 * that the link .build-id/ID leads to, with a slash after two digits. perf names that directory
 * after the binary. Ours is ptcap/ID, since a target chooses the names of its files, and a memfd's
 * can have "/../" in it.
 */
#ifndef PTCAP_SIDEBAND_CACHE_DIRECTORY_H
#define PTCAP_SIDEBAND_CACHE_DIRECTORY_H

#include "sideband/build_id.h"

/* The names of a build's files */
#define CACHED_BINARY	"elf"
#define CACHED_DEBUG	"debug"
#define CACHED_VDSO	"vdso"

/* The cache that travels with the trace file @path: .debug in the same directory. To be freed. */
char *cache_directory_beside(const char *path);

/* The paths, to be freed, of a build's link and of the place where we would keep its file @name */
char *cache_directory_link(const char *directory, struct build_id id);
char *cache_directory_place(const char *directory, struct build_id id, const char *name);

/* These follow the link, and so also find what perf has stored. */
bool cache_directory_has(const char *directory, struct build_id id, const char *name);
/* Returns as door_open() does, since a cache may have come from another machine. */
int cache_directory_open(const char *directory, struct build_id id, const char *name);

/*
 * To store a build, prepare its directories, write its files there, and publish the link to them.
 * These return 0 or -errno.
 */
int cache_directory_prepare(const char *directory, struct build_id id);
int cache_directory_publish(const char *directory, struct build_id id);

#endif
