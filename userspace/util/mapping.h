/* SPDX-License-Identifier: GPL-2.0 */
/* An input file as read-only memory. */
#ifndef PTCAP_UTIL_MAPPING_H
#define PTCAP_UTIL_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

struct mapping {
	const unsigned char *buf;	/* NULL if nothing is mapped */
	size_t len;
	bool from_pipe;			/* so it cannot be opened a second time */
};

/*
 * "-" is stdin. A pipe is first copied to a file in $TMPDIR that has no name. The copy stops early
 * if it does not begin with @magic, since the pipe may never end.
 */
int mapping_open(struct mapping *mapping, const char *path, const char *magic);

/*
 * Take the pages of this range out of the process's resident set. They can still be read. A range
 * that is not in @mapping is left alone.
 */
void mapping_release(const struct mapping *mapping, const unsigned char *buf, size_t len);

/* Leaves @mapping zeroed, and accepts one that is. */
void mapping_close(struct mapping *mapping);

#endif
