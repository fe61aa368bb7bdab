/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stand-ins for what glibc 2.31 and the headers of Linux 5.10 lack. They can go when the
 * tarball is built against 2.34 and 5.13.
 */
#ifndef PTCAP_UTIL_COMPAT_H
#define PTCAP_UTIL_COMPAT_H

#include <linux/version.h>
#include <spawn.h>
#include <string.h>

/* Linux 5.12 took a bit of __reserved_1 for attr.build_id, and 5.13 the next for inherit_thread. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 13, 0)
#define ATTR_SET_INHERIT_THREAD(attr) ((attr).inherit_thread = 1)
#else
#define ATTR_SET_INHERIT_THREAD(attr) \
	((attr).__reserved_1 |= LINUX_VERSION_CODE >= KERNEL_VERSION(5, 12, 0) ? 1 : 2)
#endif

#if !__GLIBC_PREREQ(2, 32)
const char *sigabbrev_np(int signal);
#endif

#if !__GLIBC_PREREQ(2, 34)
/* Unlike glibc's, it closes only what is open when it is called. */
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int from);
#endif

#endif
