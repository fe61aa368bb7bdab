// SPDX-License-Identifier: GPL-2.0
#include "util/door.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

#define DELETED " (deleted)"
/* A lookup of ".." below a root fails with EAGAIN if anything on the machine is renamed meanwhile. */
#define MAX_LOOKUPS 16
/*
 * A huge sparse file costs the target nothing, but reading or copying it costs us memory and disk.
 * Such a file is refused if under 1/SPARSE_RATIO of it is on disk, which is far less than a
 * compressing file system achieves.
 */
#define MAX_SPARSE_SIZE	(128 << 20)
#define SPARSE_RATIO	16

static const struct rule {
	off_t max_size;
	int flags;
} rules[] = {
	[DOOR_BINARY] = { DOOR_MAX_BINARY, 0 },
	[DOOR_PERF_MAP] = { DOOR_MAX_PERF_MAP, O_NOFOLLOW },
};

/* Returns a descriptor, or -1 and errno. */
static int look_up(const char *root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int directory, fd, tries = 0;

	if (!root || !*root)
		return open(path, flags | O_CLOEXEC);
	directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return -1;
	do
		fd = syscall(__NR_openat2, directory, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < MAX_LOOKUPS);
	close(directory);
	return fd;
}

static bool is_hollow(int fd, const struct stat *status)
{
	bool has_hole;

	if (status->st_size <= MAX_SPARSE_SIZE ||
	    status->st_blocks * S_BLKSIZE >= status->st_size / SPARSE_RATIO)
		return false;
	/* Some file systems count no blocks, or count them late. */
	has_hole = lseek(fd, 0, SEEK_HOLE) < status->st_size;
	lseek(fd, 0, SEEK_SET);
	return has_hole;
}

/*
 * @place is an O_PATH descriptor. The file is reopened through it, so nobody can swap
 * in a FIFO after the checks.
 */
static int open_checked(int place, const struct rule *rule)
{
	struct stat status;
	char link[32];
	int fd;

	if (place < 0 || fstat(place, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	/*
	 * Files in /proc and tracefs count as regular too, and reading one can block or consume its
	 * data. They give their size as 0.
	 */
	if (!status.st_size)
		return -ENODATA;
	if (status.st_size > rule->max_size)
		return -EFBIG;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	if (is_hollow(fd, &status)) {
		close(fd);
		return -EFBIG;
	}
	return fd;
}

int door_open(const char *root, const char *path, enum door_kind kind)
{
	int place = look_up(root, path, O_PATH | rules[kind].flags);
	int fd = open_checked(place, &rules[kind]);

	if (place >= 0)
		close(place);
	return fd;
}

int door_open_link(const char *format, ...)
{
	char link[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(link, sizeof(link), format, arguments);
	va_end(arguments);
	return door_open(NULL, link, DOOR_BINARY);
}

int door_explain(int err, const char *name, enum door_kind kind)
{
	switch (-err) {
	case ENOEXEC:
		return fail(ENOEXEC, "%s is not a regular file", name);
	case ENODATA:
		return fail(ENODATA, "%s is empty", name);
	case EFBIG:
		return fail(EFBIG, "%s is larger than %s, or is large and nearly all holes", name,
			    SIZE_TEXT(rules[kind].max_size));
	default:
		return fail(-err, "cannot open %s: %m", name);
	}
}

DIR *door_list(const char *root, const char *path)
{
	int fd = look_up(root, path, O_RDONLY | O_DIRECTORY);
	DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;

	if (fd >= 0 && !directory)
		close(fd);
	return directory;
}

char *door_path_of(int fd)
{
	const ssize_t suffix = strlen(DELETED);
	char link[32], path[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, sizeof(path));
	if (length > suffix && !memcmp(path + length - suffix, DELETED, suffix))
		length -= suffix;
	return length > 0 ? xstrndup(path, length) : NULL;
}
