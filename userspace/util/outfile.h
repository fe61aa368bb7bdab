/* SPDX-License-Identifier: GPL-2.0 */
/* An output file that replaces the old one only when it is whole. */
#ifndef PTCAP_UTIL_OUTFILE_H
#define PTCAP_UTIL_OUTFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct outfile {
	const char *path;
	bool durable;	/* set it to have the new file on disk before the old one goes */
	int fd;

	/* private */
	char *partial, *target;
};

/*
 * A new file has mode 0600. "-" is stdout; that, a pipe or a device is written
 * directly. Only one may be open: this takes over the signals that end a program,
 * so as to remove what is half written.
 */
int outfile_open(struct outfile *file, const char *path);
int outfile_write(struct outfile *file, const void *buf, size_t len);

/* Put the file in place if @err is 0, and else remove it. Returns @err, or a new error. */
int outfile_close(struct outfile *file, int err);

/* $TMPDIR, or else /var/tmp, which unlike /tmp is seldom in memory */
const char *temporary_directory(void);

/* A descriptor of a new file there that has no name, or -1 and errno */
int temporary_file(void);

/* These return 0 or -errno, and set no error text. */
int write_fully(int fd, const void *buf, size_t len);
/* As "mkdir -p" */
int make_directories(const char *path, mode_t mode, mode_t parent_mode);

#endif
