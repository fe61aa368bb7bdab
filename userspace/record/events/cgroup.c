// SPDX-License-Identifier: GPL-2.0
#include "record/events/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/sysfile.h"

#define MOUNT_POINT "/sys/fs/cgroup"

int cgroup_find(const char *name, char **path)
{
	size_t length = strlen(MOUNT_POINT);
	bool whole = !strncmp(name, MOUNT_POINT, length) && (!name[length] || name[length] == '/');
	char *joined = concat(whole ? "" : MOUNT_POINT "/", name, NULL);
	struct statfs system;
	struct stat status;

	*path = realpath(joined, NULL);
	free(joined);
	if (statfs(MOUNT_POINT, &system) || system.f_type != CGROUP2_SUPER_MAGIC)
		return fail(ENOTSUP, "it needs cgroup v2, mounted on " MOUNT_POINT);
	if (!*name || !*path || strncmp(*path, MOUNT_POINT, length) != 0 || stat(*path, &status) ||
	    !S_ISDIR(status.st_mode))
		return fail(ENOENT, "there is no cgroup '%s' in " MOUNT_POINT "; for a service, "
			    "start it and ask 'systemctl show -P ControlGroup NAME'", name);
	return 0;
}

static int add_watch(const struct cgroup *cgroup, const char *path, uint32_t events,
		     struct number_set *watches)
{
	int watch = inotify_add_watch(cgroup->watch_fd, path, events);

	if (watch >= 0)
		number_set_add(watches, watch);
	return watch >= 0 || errno == ENOENT ? 0 : fail(errno, "cannot watch %s: %m", path);
}

/* Any of the cgroups above may be removed too. Those that are missing are watched once they come. */
static int watch_path(struct cgroup *cgroup)
{
	struct number_set watches = { 0 };
	char *path = xstrdup(cgroup->path);
	int err = 0;

	for (char *slash = path + strlen(MOUNT_POINT); *slash; slash = strchrnul(slash + 1, '/')) {
		*slash = '\0';
		err = add_watch(cgroup, path, IN_CREATE | IN_DELETE, &watches) ?: err;
		*slash = '/';
	}
	/* This tells of writes to cgroup.procs, and of a cgroup that is no longer empty. */
	err = add_watch(cgroup, path, IN_MODIFY, &watches) ?: err;
	free(path);

	/* Some kernels keep the watch of a cgroup that has been removed. */
	for (size_t i = 0; i < cgroup->watches.count; i++)
		if (!number_set_has(&watches, cgroup->watches.items[i]))
			inotify_rm_watch(cgroup->watch_fd, cgroup->watches.items[i]);
	free(cgroup->watches.items);
	cgroup->watches = watches;
	return err;
}

int cgroup_open(struct cgroup *cgroup, const char *path)
{
	int err;

	*cgroup = (struct cgroup){ .fd = -1, .watch_fd = -1, .path = path };
	if (!path)
		return 0;
	cgroup->watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (cgroup->watch_fd < 0)
		return fail(errno, "cannot watch %s: %m", path);
	err = watch_path(cgroup);
	cgroup->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return err || cgroup->fd >= 0 ? err : fail(errno, "cannot open %s: %m", path);
}

void cgroup_close(struct cgroup *cgroup)
{
	if (cgroup->fd >= 0)
		close(cgroup->fd);
	if (cgroup->watch_fd >= 0)
		close(cgroup->watch_fd);
	free(cgroup->watches.items);
}

bool cgroup_follow(struct cgroup *cgroup)
{
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];
	struct stat old, new;
	bool renewed;
	int fd;

	while (read(cgroup->watch_fd, events, sizeof(events)) > 0)
		;
	if (watch_path(cgroup))
		warning("%s; a restart may go unseen", error_text());
	fd = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return false;
	renewed = !fstat(cgroup->fd, &old) && !fstat(fd, &new) && old.st_ino != new.st_ino;
	close(renewed ? cgroup->fd : fd);
	if (renewed)
		cgroup->fd = fd;
	return renewed;
}

void cgroup_list(const struct cgroup *cgroup, struct number_set *pids)
{
	char *roots[] = { (char *)cgroup->path, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;
		for_each_line(line, sysfile_open("%s/cgroup.procs", entry->fts_path)) {
			long pid = strtol(line.text, NULL, 10);

			/* A process outside our PID namespace shows as 0. */
			if (pid > 0)
				number_set_add(pids, pid);
		}
	}
	fts_close(walk);
}

/* The time of a thread that is running shows late, so its presence is asked for first. */
bool cgroup_was_used(const struct cgroup *cgroup)
{
	char *events = sysfile_line("/proc/self/fd/%d/cgroup.events", cgroup->fd);
	char *usage = sysfile_line("/proc/self/fd/%d/cpu.stat", cgroup->fd);
	bool unused = events && !strcmp(events, "populated 0") &&
		      usage && !strcmp(usage, "usage_usec 0");

	free(events);
	free(usage);
	return !unused;
}
