/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroup of -G. It is known by its name, since systemd makes it anew for each start. */
#ifndef PTCAP_RECORD_EVENTS_CGROUP_H
#define PTCAP_RECORD_EVENTS_CGROUP_H

#include "util/numbers.h"

/* Both descriptors are -1 without -G. */
struct cgroup {
	/* This directory had the name last. */
	int fd;
	/*
	 * It is readable when the name may have gone to another cgroup, or a process may
	 * have joined.
	 */
	int watch_fd;

	/* private */
	const char *path;
	struct number_set watches;
};

/* Finds the path of the cgroup that a user means by @name. Free it also on failure. */
int cgroup_find(const char *name, char **path);

/* @path may be NULL. Close it also on failure. */
int cgroup_open(struct cgroup *cgroup, const char *path);
void cgroup_close(struct cgroup *cgroup);

/* Take the news from @watch_fd. Returns whether @fd is now another directory. */
bool cgroup_follow(struct cgroup *cgroup);

/* Add the processes of the cgroup and of those below it. */
void cgroup_list(const struct cgroup *cgroup, struct number_set *pids);

/* Tells whether it is possible that anything has run in it. */
bool cgroup_was_used(const struct cgroup *cgroup);

#endif
