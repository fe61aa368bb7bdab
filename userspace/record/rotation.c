// SPDX-License-Identifier: GPL-2.0
#include "record/rotation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "perfdata/trace_path.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

struct kept_file {
	char *path;
	uint64_t number, size;
	struct statx status;
};

static int identify(const char *path, struct statx *status)
{
	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, status);
}

void rotation_add(struct rotation *rotation, const char *path, uint64_t number)
{
	struct kept_file file = { .number = number };

	if ((!rotation->max_files && !rotation->max_size) || identify(path, &file.status))
		return;
	file.path = xstrdup(path);
	file.size = trace_size(path);
	*ARRAY_APPEND(rotation->files, rotation->count) = file;
	if (rotation->max_size && file.size > rotation->max_size)
		warning("%s alone has %s, which is more than --max-size; lower --buffer", path,
			SIZE_TEXT(file.size));
}

/* The name may have gone to another file, and even the inode's number with it. */
static bool is_ours(const struct kept_file *file)
{
	struct statx now;

	return !identify(file->path, &now) && now.stx_ino == file->status.stx_ino &&
	       !memcmp(&now.stx_btime, &file->status.stx_btime, sizeof(now.stx_btime));
}

void rotation_trim(struct rotation *rotation, const struct on_snapshot *hook)
{
	uint64_t size = 0;
	size_t kept = 0;

	for (size_t i = 0; i < rotation->count; i++)
		size += rotation->files[i].size;
	for (size_t i = 0; i < rotation->count; i++) {
		struct kept_file *file = &rotation->files[i];
		size_t left = rotation->count - i;
		bool too_many = rotation->max_files && left > rotation->max_files;
		bool too_large = rotation->max_size && size > rotation->max_size && left > 1;
		int err;

		size -= file->size;
		if ((!too_many && !too_large) || on_snapshot_needs(hook, file->path)) {
			rotation->files[kept++] = *file;
			continue;
		}
		err = is_ours(file) ? remove_trace(file->path) : 0;
		if (err)
			warning("cannot remove %s: %s", file->path, strerror(-err));
		free(file->path);
	}
	rotation->count = kept;
}

uint64_t rotation_oldest(const struct rotation *rotation)
{
	return rotation->count ? rotation->files[0].number : 0;
}

void rotation_free(struct rotation *rotation)
{
	while (rotation->count)
		free(rotation->files[--rotation->count].path);
	free(rotation->files);
}
