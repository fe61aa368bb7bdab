// SPDX-License-Identifier: GPL-2.0
/*
 * A cgroup's name here is its path from the root of the whole hierarchy, as the tracepoints give
 * it. A reader in a cgroup namespace cannot know that path, so it gives a directory and a path
 * below that directory.
 */
#include <linux/slab.h>
#include <linux/string.h>

#include "follow/cgroup.h"

/* The tracepoints cut off a name that is any longer. */
#define PT_MAX_CGROUP_NAME 1023

static char *pt_cgroup_join(struct cgroup *base, const char *below)
{
	char *name = kzalloc(PATH_MAX, GFP_KERNEL);

	if (!name)
		return ERR_PTR(-ENOMEM);
	/* The root is called "/", and no other name ends in a slash. */
	if (cgroup_parent(base) || !*below)
		cgroup_path(base, name, PATH_MAX);
	if (strlcat(name, below, PATH_MAX) < PT_MAX_CGROUP_NAME)
		return name;
	kfree(name);
	return ERR_PTR(-ENAMETOOLONG);
}

char *pt_cgroup_name(int fd, const char __user *path)
{
	char *below = strndup_user(path, PATH_MAX), *name;
	struct cgroup *base;

	if (IS_ERR(below))
		return below;
	base = *below && *below != '/' ? ERR_PTR(-EINVAL) : cgroup_get_from_fd(fd);
	if (IS_ERR(base)) {
		name = ERR_CAST(base);
	} else {
		name = pt_cgroup_join(base, below);
		cgroup_put(base);
	}
	kfree(below);
	return name;
}

/* A cgroup that has been removed keeps its name for as long as something pins it. */
static u64 pt_cgroup_search(struct cgroup *base, const char *name, char *buffer)
{
	struct cgroup_subsys_state *css;

	css_for_each_descendant_pre(css, &base->self) {
		if (!(css->flags & CSS_ONLINE))
			continue;
		if (cgroup_path(css->cgroup, buffer, PATH_MAX) > 0 && !strcmp(buffer, name))
			return cgroup_id(css->cgroup);
	}
	return 0;
}

int pt_cgroup_find(int fd, const char *name, u64 *id)
{
	struct cgroup *base = cgroup_get_from_fd(fd);
	char *buffer;
	int err = -ENOMEM;

	if (IS_ERR(base))
		return PTR_ERR(base);
	buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	if (buffer) {
		rcu_read_lock();
		*id = pt_cgroup_search(base, name, buffer);
		rcu_read_unlock();
		err = 0;
	}
	kfree(buffer);
	cgroup_put(base);
	return err;
}

bool pt_cgroup_contains(u64 id, struct task_struct *task)
{
	struct cgroup *cgroup;

	for (cgroup = task_dfl_cgroup(task); cgroup; cgroup = cgroup_parent(cgroup))
		if (cgroup_id(cgroup) == id)
			return true;
	return false;
}
