// SPDX-License-Identifier: GPL-2.0
#include "record/events/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/sysfile.h"

#define ASK_SYSTEMD "for a service, start it and ask 'systemctl show -P ControlGroup NAME'"

/* Returns @name below CGROUP_MOUNT_POINT with no empty part, or NULL if it has "..". */
static char *normalize(const char *name)
{
	char *copy = xstrdup(name), *path = xstrdup(CGROUP_MOUNT_POINT), *rest;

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
	size_t length = strlen(CGROUP_MOUNT_POINT);
	bool whole = !strncmp(name, CGROUP_MOUNT_POINT, length) &&
		     (!name[length] || name[length] == '/');
	struct statfs system;
	struct stat status;

	*path = normalize(whole ? name + length : name);
	if (statfs(CGROUP_MOUNT_POINT, &system) || system.f_type != CGROUP2_SUPER_MAGIC)
		return fail(ENOTSUP, "it needs cgroup v2, mounted on " CGROUP_MOUNT_POINT);
	if (!*name || !*path || (stat(*path, &status) ? errno != ENOENT : !S_ISDIR(status.st_mode)))
		return fail(ENOENT, "there is no cgroup '%s' in " CGROUP_MOUNT_POINT "; " ASK_SYSTEMD, name);
	return 0;
}

void cgroup_tell_if_missing(const char *path)
{
	if (access(path, F_OK))
		notice("there is no cgroup %s yet, so nothing is traced until it is made. If the name "
		       "is wrong: " ASK_SYSTEMD, path);
}

void cgroup_list(const char *path, struct number_set *pids)
{
	char *roots[] = { (char *)path, NULL };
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
