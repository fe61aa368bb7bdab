/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recording proves about the code that ran. perf falls back on whatever file or kernel it
 * finds on this machine, and does not say so.
 */
#ifndef PTCAP_REPORT_ORIGINS_H
#define PTCAP_REPORT_ORIGINS_H

#include "perfdata/contents.h"
#include "sideband/cache.h"

struct origins;

/* @cache may be NULL. */
struct origins *origins_read(const struct perf_contents *contents, const struct cache *cache);
void origins_free(struct origins *origins);

/* Tells whether the recording has a build ID for the binary at @path. */
bool origins_identify(const struct origins *origins, const char *path);

/* Tells whether the kernel that perf will find is the one that was traced. */
bool origins_have_kernel(const struct origins *origins);

/* Tells whether "uname -r" was the same on the traced machine as it is on this one. */
bool origins_have_this_release(const struct origins *origins);

/* perf decodes without times unless every event's samples have them. */
bool origins_have_times(const struct origins *origins);

#endif
