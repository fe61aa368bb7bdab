// SPDX-License-Identifier: GPL-2.0
/* Writing beside the target and renaming, so that the target may also be an input. */
#include "util/outfile.h"

#include <errno.h>
#include <fcntl.h>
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

/* The file to remove if a signal ends the program */
static char *volatile unfinished;

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signal(char *path)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };

	unfinished = path;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], remove_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static int open_partial(struct outfile *file)
{
	const char *name;

	/* Replace what a symbolic link points to, and not the link. */
	file->target = lrealpath(file->path);
	name = lbasename(file->target);
	file->partial = xasprintf("%.*s.ptcap-XXXXXX", (int)(name - file->target), file->target);
	remove_on_signal(file->partial);
	return mkostemp(file->partial, O_CLOEXEC);
}

int outfile_open(struct outfile *file, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);

	*file = (struct outfile){ .path = path };
	if (!strcmp(path, "-"))
		file->fd = dup(STDOUT_FILENO);
	else if (exists && !S_ISREG(old.st_mode))
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		file->fd = exists && access(path, W_OK) ? -1 : open_partial(file);

	if (file->fd < 0)
		return outfile_close(file, fail(errno, "cannot write %s: %m", path));
	if (isatty(file->fd))
		return outfile_close(file, fail(EINVAL, "the output, %s, is a terminal", path));
	if (file->partial && exists)
		fchmod(file->fd, old.st_mode & ACCESSPERMS);
	return 0;
}

int outfile_write(struct outfile *file, const void *buf, size_t len)
{
	int err = write_fully(file->fd, buf, len);

	return err ? fail(-err, "cannot write %s: %m", file->path) : 0;
}

int outfile_close(struct outfile *file, int err)
{
	if (file->fd >= 0) {
		if (!err && file->partial && file->durable && fsync(file->fd))
			err = fail(errno, "cannot write %s: %m", file->path);
		if (close(file->fd) && !err)
			err = fail(errno, "cannot write %s: %m", file->path);
		if (!err && file->partial && rename(file->partial, file->target))
			err = fail(errno, "cannot write %s: %m", file->path);
		if (err && file->partial)
			unlink(file->partial);
	}
	unfinished = NULL;
	free(file->partial);
	free(file->target);
	return err;
}
