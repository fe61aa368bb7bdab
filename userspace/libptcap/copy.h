/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies trace out of an AUX area, and trims what an earlier snapshot of it has had.
 * The functions that return an int return 0 or -ENOMEM.
 */
#ifndef PTCAP_LIBPTCAP_COPY_H
#define PTCAP_LIBPTCAP_COPY_H

#include "libptcap/ring.h"

/* It starts zeroed, and can be used again. Its bytes from @fresh on are new. */
struct aux_copy {
	uint64_t offset;	/* of the first byte, among all that the CPU wrote */
	unsigned char *buf;
	size_t len, fresh;
	bool lapped;		/* the new bytes do not continue the last copy's */

	/* private */
	unsigned char *memory;
};

/* It starts zeroed, and remembers where the last copy ended and its last bytes. */
struct aux_bookmark {
	uint64_t offset;
	unsigned char *bytes;
	size_t len;
};

int aux_bookmark_set(struct aux_bookmark *mark, uint64_t offset, const unsigned char *bytes,
		     size_t len);

int aux_copy_range(struct aux_copy *copy, const struct ring *ring, uint64_t from, uint64_t to);
void aux_copy_free(struct aux_copy *copy);

/* Removes its first @len bytes, or all if it has fewer. */
void aux_copy_discard(struct aux_copy *copy, uint64_t len);

/* This needs PTCAP_ABS_HEAD, and the trace may run meanwhile. @whole copies old bytes too. */
int aux_copy_by_position(struct aux_copy *copy, const struct ring *ring, struct aux_bookmark *mark,
			 bool whole);

/* The head of intel_pt is a mere offset. So copy all while it stands still, and then trim that. */
int aux_copy_all(struct aux_copy *copy, const struct ring *ring);
int aux_copy_trim_by_content(struct aux_copy *copy, struct aux_bookmark *mark);

#endif
