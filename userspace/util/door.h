/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way to open a file that a target names or controls. The reader is often root and the
 * target may be anyone's, so a name may lead out of its container, or to a FIFO or a device.
 *
 * A @root is the directory that is the target's "/", such as /proc/PID/root. NULL or "" stands
 * for our own, and only there can a path be relative to the working directory.
 */
#ifndef PTCAP_UTIL_DOOR_H
#define PTCAP_UTIL_DOOR_H

#include <dirent.h>

#define DOOR_MAX_BINARY		(16LL << 30)
#define DOOR_MAX_PERF_MAP	(256 << 20)

enum door_kind {
	DOOR_BINARY,	/* an executable, a library, a debug file or a script */
	DOOR_PERF_MAP,	/* must not be a symbolic link, since anyone can write to /tmp */
};

/*
 * Returns a descriptor to read a regular file by, or -errno. Neither ".." nor a link leads out of
 * @root, and a FIFO or a device is never opened, not even for a moment. The call does not wait for
 * a lease. A file that is too large is refused, as is a large one that is nearly all holes.
 */
int door_open(const char *root, const char *path, enum door_kind kind);

/*
 * Like door_open(), for the binary behind /proc/PID/exe or /proc/PID/map_files/RANGE,
 * which may have been deleted.
 */
int door_open_link(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * door_open() sets no error text, since most callers try several names. This sets the text for its
 * error @err, and returns @err.
 */
int door_explain(int err, const char *name, enum door_kind kind);

/* The names in a directory below @root, or NULL. */
DIR *door_list(const char *root, const char *path);

/* The path of an open file in its own mount namespace, to be freed; NULL if that is not known. */
char *door_path_of(int fd);

#endif
