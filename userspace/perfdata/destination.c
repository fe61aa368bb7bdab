// SPDX-License-Identifier: GPL-2.0
#include "perfdata/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/format.h"
#include "util/array.h"
#include "util/error.h"

static int cannot_write(const char *path)
{
	return fail(errno, "cannot write %s: %m; name another file with -o", path);
}

static bool is_kernel_trace(const char *path)
{
	char *inside = xasprintf("%s/" PERF_DIR_KCORE, path);
	bool found = !access(inside, F_OK);

	free(inside);
	return found;
}

static const char *const kernel_trace_files[] = {
	PERF_DIR_DATA, PERF_DIR_KCORE "/kcore", PERF_DIR_KCORE "/kallsyms", PERF_DIR_KCORE "/modules",
};

uint64_t trace_size(const char *path)
{
	int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	uint64_t size = 0;

	if (dir < 0)
		return stat(path, &status) ? 0 : status.st_size;
	for (size_t i = 0; i < ARRAY_SIZE(kernel_trace_files); i++)
		size += fstatat(dir, kernel_trace_files[i], &status, 0) ? 0 : status.st_size;
	close(dir);
	return size;
}

int remove_trace(const char *path)
{
	int dir = is_kernel_trace(path) ? open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW) : -1;

	if (dir >= 0) {
		for (size_t i = 0; i < ARRAY_SIZE(kernel_trace_files); i++)
			unlinkat(dir, kernel_trace_files[i], 0);
		unlinkat(dir, PERF_DIR_KCORE, AT_REMOVEDIR);
		close(dir);
	}
	return remove(path) && errno != ENOENT ? -errno : 0;
}

static char *beside(const char *path, const char *name)
{
	return xasprintf("%.*s%s", (int)(lbasename(path) - path), path, name);
}

static int open_stream(struct destination *destination)
{
	const char *path = destination->path;

	destination->is_stream = true;
	destination->fd = strcmp(path, "-") ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
					      fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (destination->fd < 0)
		return cannot_write(path);
	if (isatty(destination->fd))
		return fail(EINVAL, "the output, %s, is a terminal; name a file with -o", path);
	return 0;
}

int destination_prepare(struct destination *destination, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	char *directory;
	int err = 0;

	*destination = (struct destination){ .path = xstrdup(path), .fd = -1 };
	if (!strcmp(path, "-") || (exists && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode)))
		return open_stream(destination);
	if (exists ? access(path, W_OK) : errno != ENOENT || !*lbasename(path))
		return cannot_write(path);
	if (exists && S_ISDIR(old.st_mode) && !is_kernel_trace(path))
		return fail(EISDIR, "%s is a directory, and not a trace; name a file with -o",
			    path);

	/* Replace what a symbolic link points to, and not the link. */
	destination->target = lrealpath(path);
	directory = beside(destination->target, ".");
	if (access(directory, W_OK | X_OK))
		err = cannot_write(path);
	free(directory);
	return err;
}

int destination_create(struct destination *destination, bool directory)
{
	char *partial, *data;

	if (destination->is_stream)
		return 0;
	partial = beside(destination->target, ".ptcap-XXXXXX");
	if (!directory)
		destination->fd = mkostemp(partial, O_CLOEXEC);
	if (directory ? !mkdtemp(partial) : destination->fd < 0) {
		free(partial);
		return cannot_write(destination->path);
	}
	destination->partial = partial;
	if (!directory)
		return 0;

	data = xasprintf("%s/" PERF_DIR_KCORE, partial);
	if (!mkdir(data, 0700)) {
		data = reconcat(data, partial, "/" PERF_DIR_DATA, NULL);
		destination->fd = open(data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	free(data);
	return destination->fd < 0 ? cannot_write(destination->path) : 0;
}

int destination_commit(struct destination *destination)
{
	const char *target = destination->target;
	char *old;
	int err = 0;

	if (!destination->partial)
		return 0;
	old = xasprintf("%s.old", target);
	if (!access(target, F_OK) && (remove_trace(old) || rename(target, old)))
		err = fail(errno, "cannot keep %s as %s: %m; name another file with -o",
			   destination->path, old);
	else if (rename(destination->partial, target))
		err = cannot_write(destination->path);
	free(old);
	if (!err) {
		free(destination->partial);
		destination->partial = NULL;
	}
	return err;
}

int destination_close(struct destination *destination)
{
	int err = 0;

	if (destination->path && destination->fd >= 0 && close(destination->fd))
		err = cannot_write(destination->path);
	if (destination->partial)
		remove_trace(destination->partial);
	free(destination->partial);
	free(destination->target);
	free(destination->path);
	*destination = (struct destination){ 0 };
	return err;
}
