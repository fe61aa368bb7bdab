/* SPDX-License-Identifier: GPL-2.0 */
/* Where a capture goes. What is there stays untouched until the new one is put in place. */
#ifndef PTCAP_PERFDATA_DESTINATION_H
#define PTCAP_PERFDATA_DESTINATION_H

#include <stdbool.h>
#include <stdint.h>

struct destination {
	char *path;
	int fd;
	/* "-", a pipe or a device, which is written directly */
	bool is_stream;
	/* The new file or directory, until it is put in place */
	char *partial;

	/* private */
	char *target;
};

/* Check that @path can be written, and open it if it is a stream. Close it also on failure. */
int destination_prepare(struct destination *destination, const char *path);

/* Open a private file, or with @directory one in a private directory, beside the path. */
int destination_create(struct destination *destination, bool directory);

/* Put it in place. What was there becomes PATH.old. */
int destination_commit(struct destination *destination);

/* Removes what was not put in place. Accepts one that is zeroed. */
int destination_close(struct destination *destination);

/*
 * @path is a file, or a directory with the files of a kernel trace. The second
 * removes no others, and returns -errno with no error text.
 */
uint64_t trace_size(const char *path);
int remove_trace(const char *path);

#endif
