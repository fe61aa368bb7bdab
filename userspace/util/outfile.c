// SPDX-License-Identifier: GPL-2.0
/* Writing beside the target and renaming, so that the target may also be an input. */
#include "util/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"

int write_fully(int fd, const void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t written = write(fd, (const char *)buf + done, len - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int make_directories(const char *path, mode_t mode, mode_t parent_mode)
{
	char *copy = concat(path, "/", NULL);
	int err = 0;

	for (char *slash = copy; !err && (slash = strchr(slash + 1, '/'));) {
		bool last = !slash[strspn(slash, "/")];

		*slash = '\0';
		if (mkdir(copy, last ? mode : parent_mode) && errno != EEXIST)
			err = -errno;
		*slash = '/';
	}
	free(copy);
	return err;
}

const char *temporary_directory(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

int temporary_file(void)
{
	char *name = xasprintf("%s/ptcap-XXXXXX", temporary_directory());
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd >= 0)
		unlink(name);
	free(name);
	return fd;
}

/* The half-written file. It is global so that remove_and_die() can find it. */
static char *volatile unfinished;

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signal(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], remove_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

int outfile_fail(const struct outfile *file)
{
	return fail(errno, "cannot write %s: %m; name another file with -o", file->path);
}

static char *beside(const char *path, const char *name)
{
	return xasprintf("%.*s%s", (int)(lbasename(path) - path), path, name);
}

static int open_stream(struct outfile *file)
{
	file->is_stream = true;
	file->fd = strcmp(file->path, "-") ? open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
					     fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return outfile_fail(file);
	if (isatty(file->fd))
		return fail(EINVAL, "the output, %s, is a terminal; name a file with -o", file->path);
	return 0;
}

int outfile_prepare(struct outfile *file, const char *path)
{
	struct stat old;
	char *directory;
	bool exists;
	int err;

	*file = (struct outfile){ .path = xstrdup(path), .fd = -1 };
	exists = !stat(path, &old);
	if (!strcmp(path, "-") || (exists && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode)))
		return open_stream(file);
	if (exists ? access(path, W_OK) : errno != ENOENT || !*lbasename(path))
		return outfile_fail(file);

	/* What a symbolic link points to is replaced, and not the link. */
	file->target = lrealpath(path);
	directory = beside(file->target, ".");
	err = access(directory, W_OK | X_OK) ? outfile_fail(file) : 0;
	free(directory);
	return err;
}

int outfile_create(struct outfile *file, bool directory)
{
	char *partial;

	if (file->is_stream)
		return 0;
	unfinished = partial = beside(file->target, ".ptcap-XXXXXX");
	if (!directory)
		file->fd = mkostemp(partial, O_CLOEXEC);
	if (directory ? !mkdtemp(partial) : file->fd < 0) {
		unfinished = NULL;
		free(partial);
		return outfile_fail(file);
	}
	file->partial = partial;
	return 0;
}

int outfile_commit(struct outfile *file)
{
	if (!file->partial)
		return 0;
	if (rename(file->partial, file->target))
		return outfile_fail(file);
	unfinished = NULL;
	free(file->partial);
	file->partial = NULL;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static int close_descriptor(struct outfile *file)
{
	int err = file->path && file->fd >= 0 && close(file->fd) ? outfile_fail(file) : 0;

	file->fd = -1;
	return err;
}

int outfile_close(struct outfile *file)
{
	int err = close_descriptor(file);

	if (file->partial)
		nftw(file->partial, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	unfinished = NULL;
	free(file->partial);
	free(file->target);
	free(file->path);
	*file = (struct outfile){ 0 };
	return err;
}

int outfile_open(struct outfile *file, const char *path)
{
	int err = outfile_prepare(file, path);
	struct stat old;
	bool replaces = !err && !file->is_stream && !stat(path, &old);

	if (replaces && S_ISDIR(old.st_mode))
		err = fail(EISDIR, "cannot write %s: %m", path);
	remove_on_signal();
	err = err ?: outfile_create(file, false);
	if (err)
		return outfile_finish(file, err);
	if (replaces)
		fchmod(file->fd, old.st_mode & ACCESSPERMS);
	return 0;
}

int outfile_write(struct outfile *file, const void *buf, size_t len)
{
	int err = write_fully(file->fd, buf, len);

	return err ? fail(-err, "cannot write %s: %m", file->path) : 0;
}

/*
 * A network file system may report a failed write only at the close, so the file is
 * closed before it is renamed.
 */
int outfile_finish(struct outfile *file, int err)
{
	if (!err && file->durable && file->partial && fsync(file->fd))
		err = outfile_fail(file);
	err = err ?: close_descriptor(file) ?: outfile_commit(file);
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
	outfile_close(file);
	return err;
}
