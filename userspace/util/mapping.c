// SPDX-License-Identifier: GPL-2.0
/* Mapping input files, so that their size costs page cache and not memory of our own. */
#include "util/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

static int map_file(struct mapping *mapping, int fd, const char *path)
{
	struct stat status;
	void *buf;

	if (fstat(fd, &status))
		return fail(errno, "cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return fail(EINVAL, "cannot read %s: it is %s", path,
			    S_ISDIR(status.st_mode) ? "a directory" : "neither a file nor a pipe");
	if (!status.st_size) {
		mapping->buf = (const unsigned char *)"";
		return 0;
	}
	buf = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (buf == MAP_FAILED)
		return fail(errno, "cannot map %s: %m", path);
	mapping->buf = buf;
	mapping->len = status.st_size;
	return 0;
}

static int copy_pipe(int from, int to, const char *magic)
{
	char chunk[1 << 16];
	ssize_t len;

	while ((len = read(from, chunk, sizeof(chunk))) > 0) {
		size_t checked = strnlen(magic, len);
		int err = write_fully(to, chunk, len);

		if (err || memcmp(chunk, magic, checked) != 0)
			return err;
		magic += checked;
	}
	return len ? -errno : 0;
}

static int map_pipe(struct mapping *mapping, int fd, const char *path, const char *magic)
{
	int copy = temporary_file();
	int err = copy < 0 ? -errno : copy_pipe(fd, copy, magic);

	if (err || copy < 0)
		err = fail(-err, "cannot copy the pipe %s to %s: %m; TMPDIR names another place",
			   path, temporary_directory());
	else
		err = map_file(mapping, copy, path);
	if (copy >= 0)
		close(copy);
	return err;
}

int mapping_open(struct mapping *mapping, const char *path, const char *magic)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;
	int err;

	*mapping = (struct mapping){ 0 };
	if (fd < 0)
		return fail(errno, "cannot open %s: %m", path);
	mapping->from_pipe = !fstat(fd, &status) &&
			     (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
	if (mapping->from_pipe)
		err = map_pipe(mapping, fd, path, magic);
	else
		err = map_file(mapping, fd, path);
	close(fd);
	return err;
}

void mapping_release(const struct mapping *mapping, const unsigned char *buf, size_t len)
{
	size_t offset = (uintptr_t)buf - (uintptr_t)mapping->buf, in_page = offset % PAGE_SIZE;

	if (offset < mapping->len)
		madvise((void *)(buf - in_page), in_page + len, MADV_DONTNEED);
}

void mapping_close(struct mapping *mapping)
{
	if (mapping->len)
		munmap((void *)mapping->buf, mapping->len);
	*mapping = (struct mapping){ 0 };
}
