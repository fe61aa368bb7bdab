/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroup of -G. It is known by its name, since systemd makes it anew for each start. */
#ifndef PTCAP_RECORD_EVENTS_CGROUP_H
#define PTCAP_RECORD_EVENTS_CGROUP_H

#include "util/numbers.h"

#define CGROUP_MOUNT_POINT "/sys/fs/cgroup"

/* Finds the path of the cgroup that a user means by @name. Free it also on failure. */
int cgroup_find(const char *name, char **path);

/* A cgroup need not exist yet, but its name may also be mistyped. */
void cgroup_tell_if_missing(const char *path);

/* Add the processes of the cgroup and of those below it. */
void cgroup_list(const char *path, struct number_set *pids);

#endif
