/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies trace out of an AUX area, and trims what an earlier snapshot of it has had.
 * The functions that return an int return 0 or -ENOMEM.
 */
#ifndef PTCAP_LIBPTCAP_COPY_H
#define PTCAP_LIBPTCAP_COPY_H

#include "libptcap/ring.h"

/* A copy of trace, whose bytes from @fresh on are new. Start with it zeroed; it can be reused. */
struct aux_copy {
	uint64_t offset;	/* of the first byte, among all that the CPU wrote */
	unsigned char *buf;
	size_t len, fresh;
	bool lapped;		/* the new bytes do not continue the last copy's */

	/* private */
	unsigned char *memory;
};

/* Where the last copy of a ring ended, and that copy's last bytes. Start with it zeroed. */
struct aux_bookmark {
	uint64_t offset;
	unsigned char *bytes;
	size_t len;
};

int aux_bookmark_set(struct aux_bookmark *bookmark, uint64_t offset, const unsigned char *bytes,
		     size_t len);

int aux_copy_range(struct aux_copy *copy, const struct ring *ring, uint64_t from, uint64_t to);
void aux_copy_free(struct aux_copy *copy);

/* Removes the first @len bytes of @copy, or all if it has fewer. */
void aux_copy_discard(struct aux_copy *copy, uint64_t len);

/*
 * Copies the trace since @bookmark, or with @whole all that the ring has, and advances @bookmark.
 * The events need PTCAP_ABS_HEAD. The trace may run meanwhile.
 */
int aux_copy_by_position(struct aux_copy *copy, const struct ring *ring,
			 struct aux_bookmark *bookmark, bool whole);

/*
 * For intel_pt, whose head is only an offset: copy the whole ring while the head stands still,
 * and then find what is new by comparing the copy with the bytes in @bookmark.
 */
int aux_copy_all(struct aux_copy *copy, const struct ring *ring);
int aux_copy_trim_by_content(struct aux_copy *copy, struct aux_bookmark *bookmark);

#endif
