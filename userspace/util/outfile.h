/* SPDX-License-Identifier: GPL-2.0 */
/* Owns an output file, which is written beside its path and replaces the old one only when whole. */
#ifndef PTCAP_UTIL_OUTFILE_H
#define PTCAP_UTIL_OUTFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct outfile {
	char *path;
	int fd;
	/* @path is "-" for stdout, or a pipe or a device, and so is written directly. */
	bool is_stream;
	/* Set this to have the new file on disk before the old one goes. */
	bool durable;
	/* The new file or directory has this name until it is renamed to @target. */
	char *partial, *target;
};

/* Checks that @path can be written, and opens it if it is a stream. Close @file also on failure. */
int outfile_prepare(struct outfile *file, const char *path);

/* Opens a private file beside the path, or makes a private directory and leaves @fd to the caller. */
int outfile_create(struct outfile *file, bool directory);

/* Renames the new file to @target, and leaves it open. */
int outfile_commit(struct outfile *file);

/* Closes @file, and removes the new file unless it was committed. @file may be zeroed. */
int outfile_close(struct outfile *file);

/* Fails with errno as the reason why @file cannot be written. */
int outfile_fail(const struct outfile *file);

/*
 * For a command that writes one file at a time, these three replace the steps above. outfile_open()
 * also installs handlers that remove the half-written file if a signal ends the program.
 * outfile_finish() puts the file in place if @err is 0, and returns @err or a new error.
 */
int outfile_open(struct outfile *file, const char *path);
int outfile_write(struct outfile *file, const void *buf, size_t len);
int outfile_finish(struct outfile *file, int err);

/* Returns $TMPDIR, or else /var/tmp, which unlike /tmp is seldom in memory. */
const char *temporary_directory(void);

/* Returns a descriptor of a new file in temporary_directory() that has no name, or -1 and errno. */
int temporary_file(void);

/* These return 0 or -errno, and set no error text. */
int write_fully(int fd, const void *buf, size_t len);
/* As "mkdir -p" */
int make_directories(const char *path, mode_t mode, mode_t parent_mode);

#endif
