// SPDX-License-Identifier: GPL-2.0
#include "sideband/original.h"

#include <string.h>
#include <unistd.h>

#include "util/numbers.h"

/* This does not compare the ctime, which also changes when a deploy merely unlinks the file. */
bool original_is_intact(const struct original *original)
{
	struct stat now;

	return !fstat(original->fd, &now) && now.st_size == original->status.st_size &&
	       !memcmp(&now.st_mtim, &original->status.st_mtim, sizeof(now.st_mtim)) &&
	       build_id_equal(original->own_id, build_id_of_file(original->fd));
}

struct build_id original_unique_id(const struct stat *status)
{
	const struct __attribute__((packed)) {
		uint64_t changed, inode;
		uint32_t device;
	} parts = { status->st_ctim.tv_sec * NS_PER_SECOND + status->st_ctim.tv_nsec, status->st_ino,
		    status->st_dev };
	struct build_id id = { .size = sizeof(parts) };

	memcpy(id.bytes, &parts, sizeof(parts));
	return id;
}

void original_close(struct original *original)
{
	if (original->fd >= 0)
		close(original->fd);
	original->fd = -1;
	debug_files_close(&original->debug);
}
