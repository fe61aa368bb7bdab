/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups of the v2 hierarchy, by ID and by name. A follower holds no reference to one. */
#ifndef PTCAP_CGROUP_H
#define PTCAP_CGROUP_H

#include <linux/cgroup.h>

#ifdef CONFIG_CGROUPS
/* Return: the name, to be freed, of @path below the directory @fd, or an error. This sleeps. */
char *pt_cgroup_name(int fd, const char __user *path);

/* Finds the ID of the cgroup below @fd that is called @name, or 0. This sleeps. */
int pt_cgroup_find(int fd, const char *name, u64 *id);

/* Whether @task is in the cgroup with @id, or below it. Under rcu_read_lock(). */
bool pt_cgroup_contains(u64 id, struct task_struct *task);
#else
#define pt_cgroup_name(fd, path)	ERR_PTR(-EOPNOTSUPP)
#define pt_cgroup_find(fd, name, id)	(-EOPNOTSUPP)
#define pt_cgroup_contains(id, task)	false
#endif

#endif
