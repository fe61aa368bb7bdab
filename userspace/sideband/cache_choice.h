/* SPDX-License-Identifier: GPL-2.0 */
/* Which build-ID cache a trace is decoded with. perf takes only one. */
#ifndef PTCAP_SIDEBAND_CACHE_CHOICE_H
#define PTCAP_SIDEBAND_CACHE_CHOICE_H

#include "perfdata/contents.h"

/*
 * Returns .debug beside the file, unless the default cache has more of its binaries; and else
 * $PERF_BUILDID_DIR. To be freed. With neither it is NULL, and perf's configuration decides.
 */
char *cache_choose(const struct perf_contents *contents);

#endif
