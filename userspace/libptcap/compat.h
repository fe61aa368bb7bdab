/* SPDX-License-Identifier: GPL-2.0 */
/* What the headers of Linux 5.10 lack. This can go when the tarball is built against newer ones. */
#ifndef PTCAP_LIBPTCAP_COMPAT_H
#define PTCAP_LIBPTCAP_COMPAT_H

#include <linux/perf_event.h>

/* Linux 5.12 added this flag, and attr.build_id, which took the first bit of __reserved_1. */
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
#define ATTR_BUILD_ID build_id
#else
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#define ATTR_BUILD_ID __reserved_1
#endif

#endif
