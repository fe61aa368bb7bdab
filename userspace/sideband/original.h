/* SPDX-License-Identifier: GPL-2.0 */
/* A file that a target has mapped, held open until the cache has a copy. */
#ifndef PTCAP_SIDEBAND_ORIGINAL_H
#define PTCAP_SIDEBAND_ORIGINAL_H

#include <sys/stat.h>

#include "sideband/build_id.h"
#include "symbols/debug_files.h"

struct original {
	char *path;		/* in the target; only for messages */
	int fd;			/* negative if it was not found, or is no longer needed */
	struct debug_files debug;
	struct stat status;	/* from when it was found */
	/*
	 * The trace and the cache know it by @id. That is the @own_id in the file, unless it has
	 * none or another build has the same, as when a build system fixes the ID.
	 */
	struct build_id id, own_id;
};

/* Whether nobody has written to the file since it was found. */
bool original_is_intact(const struct original *original);

/* An ID that no other file on this machine has, nor this file once it has changed. */
struct build_id original_unique_id(const struct stat *status);

/* Closes the descriptors, and keeps the rest. */
void original_close(struct original *original);

#endif
