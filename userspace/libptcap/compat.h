/* SPDX-License-Identifier: GPL-2.0 */
/* What the headers of Linux 5.10 lack. This can go when the tarball is built against newer ones. */
#ifndef PTCAP_LIBPTCAP_COMPAT_H
#define PTCAP_LIBPTCAP_COMPAT_H

#include <linux/perf_event.h>

/* Linux 5.12 added this flag, and attr.build_id, which took the first bit of __reserved_1. */
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
#define ATTR_BUILD_ID build_id
#define INHERIT_THREAD_BIT 1
#else
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#define ATTR_BUILD_ID __reserved_1
#define INHERIT_THREAD_BIT 2
#endif

/* Linux 5.13 added this size, and attr.inherit_thread, which took the bit after attr.build_id. */
#ifdef PERF_ATTR_SIZE_VER7
#define ATTR_SET_INHERIT_THREAD(attr) ((attr).inherit_thread = 1)
#else
#define ATTR_SET_INHERIT_THREAD(attr) ((attr).__reserved_1 |= INHERIT_THREAD_BIT)
#endif

#endif
