/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroup of -G. It is known by its name, since systemd makes it anew for each start. */
#ifndef PTCAP_RECORD_EVENTS_CGROUP_H
#define PTCAP_RECORD_EVENTS_CGROUP_H

#include "util/numbers.h"

struct cgroup;

/* Finds the path of the cgroup that a user means by @name. Free it also on failure. */
int cgroup_find(const char *name, char **path);

/* The cgroup need not exist yet. Free *@cgroup also on failure. */
int cgroup_open(struct cgroup **cgroup, const char *path);
void cgroup_free(struct cgroup *cgroup);

/* Returns the directory that had the name last, or -1 if none has had it. */
int cgroup_directory(const struct cgroup *cgroup);

/* Becomes readable when the name may have gone to another cgroup, or a process may have joined. */
int cgroup_fd(const struct cgroup *cgroup);

/* Take the news from cgroup_fd(). Returns 1 if the directory is now another, 0, or an error. */
int cgroup_follow(struct cgroup *cgroup);

/* Add the processes of the cgroup and of those below it. */
void cgroup_list(const struct cgroup *cgroup, struct number_set *pids);

/* Tells whether cgroup_directory() has been removed. */
bool cgroup_is_gone(const struct cgroup *cgroup);

/* Tells whether it is possible that anything has run in it. */
bool cgroup_was_used(const struct cgroup *cgroup);

#endif
