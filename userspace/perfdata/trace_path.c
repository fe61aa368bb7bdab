// SPDX-License-Identifier: GPL-2.0
#include "perfdata/trace_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/format.h"
#include "util/array.h"
#include "util/error.h"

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

int trace_prepare(struct outfile *file, const char *path)
{
	int err = outfile_prepare(file, path);
	struct stat old;

	if (!err && !file->is_stream && !stat(path, &old) && S_ISDIR(old.st_mode) &&
	    !is_kernel_trace(path))
		return fail(EISDIR, "%s is a directory, and not a trace; name a file with -o", path);
	return err;
}

int trace_create(struct outfile *file, bool with_kcore)
{
	int err = outfile_create(file, with_kcore);
	char *inside;

	if (err || !with_kcore)
		return err;
	inside = xasprintf("%s/" PERF_DIR_KCORE, file->partial);
	if (!mkdir(inside, 0700)) {
		inside = reconcat(inside, file->partial, "/" PERF_DIR_DATA, NULL);
		file->fd = open(inside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	free(inside);
	return file->fd < 0 ? outfile_fail(file) : 0;
}

int trace_commit(struct outfile *file)
{
	char *old;
	int err = 0;

	if (!file->partial)
		return 0;
	old = xasprintf("%s.old", file->target);
	if (!access(file->target, F_OK) && (remove_trace(old) || rename(file->target, old)))
		err = fail(errno, "cannot keep %s as %s: %m; name another file with -o", file->path,
			   old);
	free(old);
	return err ?: outfile_commit(file);
}
