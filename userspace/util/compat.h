/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stand-ins for functions that glibc 2.31 lacks. They can go when the
 * tarball is built against 2.34.
 */
#ifndef PTCAP_UTIL_COMPAT_H
#define PTCAP_UTIL_COMPAT_H

#include <spawn.h>
#include <string.h>

#if !__GLIBC_PREREQ(2, 32)
const char *sigabbrev_np(int signal);
#endif

#if !__GLIBC_PREREQ(2, 34)
/* Unlike glibc's, it closes only what is open when it is called. */
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int from);
#endif

#endif
