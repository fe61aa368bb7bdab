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
#define ASK_SYSTEMD "for a service, start it and ask 'systemctl show -P ControlGroup NAME'"

struct cgroup {
	const char *path;
	int fd, watch_fd;
	struct number_set watches;
};

/* Returns @name below MOUNT_POINT with no empty part, or NULL if it has "..". */
static char *normalize(const char *name)
{
	char *copy = xstrdup(name), *path = xstrdup(MOUNT_POINT), *rest;

	for (char *part = strtok_r(copy, "/", &rest); path && part; part = strtok_r(NULL, "/", &rest)) {
		if (!strcmp(part, "..")) {
			free(path);
			path = NULL;
		} else if (strcmp(part, ".") != 0) {
			path = reconcat(path, path, "/", part, NULL);
		}
	}
	free(copy);
	return path;
}

int cgroup_find(const char *name, char **path)
{
	size_t length = strlen(MOUNT_POINT);
	bool whole = !strncmp(name, MOUNT_POINT, length) && (!name[length] || name[length] == '/');
	struct statfs system;
	struct stat status;

	*path = normalize(whole ? name + length : name);
	if (statfs(MOUNT_POINT, &system) || system.f_type != CGROUP2_SUPER_MAGIC)
		return fail(ENOTSUP, "it needs cgroup v2, mounted on " MOUNT_POINT);
	if (!*name || !*path || (stat(*path, &status) ? errno != ENOENT : !S_ISDIR(status.st_mode)))
		return fail(ENOENT, "there is no cgroup '%s' in " MOUNT_POINT "; " ASK_SYSTEMD, name);
	return 0;
}

/* A cgroup that is being removed gives ENODEV. */
static bool is_gone(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV;
}

static int add_watch(const struct cgroup *cgroup, const char *path, uint32_t events,
		     struct number_set *watches)
{
	int watch = inotify_add_watch(cgroup->watch_fd, path, events);

	if (watch >= 0)
		number_set_add(watches, watch);
	return watch >= 0 || is_gone(errno) ? 0 : fail(errno, "cannot watch %s: %m", path);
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

int cgroup_open(struct cgroup **result, const char *path)
{
	struct cgroup *cgroup = xmalloc(sizeof(*cgroup));
	int found;

	*result = cgroup;
	*cgroup = (struct cgroup){ .path = path, .fd = -1,
				   .watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK) };
	if (cgroup->watch_fd < 0)
		return fail(errno, "cannot watch %s: %m", path);
	found = cgroup_follow(cgroup);
	if (!found)
		notice("there is no cgroup %s yet, so nothing is traced until it is made. If the name "
		       "is wrong: " ASK_SYSTEMD, path);
	return found < 0 ? found : 0;
}

void cgroup_free(struct cgroup *cgroup)
{
	if (!cgroup)
		return;
	close(cgroup->fd);
	close(cgroup->watch_fd);
	free(cgroup->watches.items);
	free(cgroup);
}

int cgroup_directory(const struct cgroup *cgroup)
{
	return cgroup->fd;
}

int cgroup_fd(const struct cgroup *cgroup)
{
	return cgroup->watch_fd;
}

int cgroup_follow(struct cgroup *cgroup)
{
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];
	struct stat old, new;
	bool renewed;
	int err, fd;

	while (read(cgroup->watch_fd, events, sizeof(events)) > 0)
		;
	err = watch_path(cgroup);
	if (err)
		return err;
	fd = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return is_gone(errno) ? 0 : fail(errno, "cannot open %s: %m", cgroup->path);
	if (cgroup->fd < 0) {
		cgroup->fd = fd;
		return 1;
	}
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

bool cgroup_is_gone(const struct cgroup *cgroup)
{
	return faccessat(cgroup->fd, "cgroup.procs", F_OK, 0);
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
