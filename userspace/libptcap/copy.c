// SPDX-License-Identifier: GPL-2.0
#include "libptcap/copy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/overlap.h"
#include "libptcap/packet.h"

/* This many bytes of a copy are compared with the ring, to notice a lap that the head missed. */
#define CHECKED_BYTES 256

#define MAX_ATTEMPTS 3

int aux_bookmark_set(struct aux_bookmark *bookmark, uint64_t offset, const unsigned char *bytes,
		     size_t len)
{
	unsigned char *kept = realloc(bookmark->bytes, len ?: 1);

	if (!kept)
		return -ENOMEM;
	if (len)
		memcpy(kept, bytes, len);
	*bookmark = (struct aux_bookmark){ offset, kept, len };
	return 0;
}

int aux_copy_range(struct aux_copy *copy, const struct ring *ring, uint64_t from, uint64_t to)
{
	struct trace_bytes bytes = ring_aux_bytes(ring, from, to);
	unsigned char *memory = realloc(copy->memory, to - from ?: 1);

	if (!memory)
		return -ENOMEM;
	memcpy(mempcpy(memory, bytes.parts[0].iov_base, bytes.parts[0].iov_len),
	       bytes.parts[1].iov_base, bytes.parts[1].iov_len);
	*copy = (struct aux_copy){ .offset = from, .buf = memory, .len = to - from, .memory = memory };
	return 0;
}

void aux_copy_free(struct aux_copy *copy)
{
	free(copy->memory);
	*copy = (struct aux_copy){ 0 };
}

void aux_copy_discard(struct aux_copy *copy, uint64_t len)
{
	len = MIN(len, copy->len);
	copy->offset += len;
	copy->buf += len;
	copy->len -= len;
	copy->fresh -= MIN(copy->fresh, len);
}

static uint64_t oldest_byte(const struct ring *ring, uint64_t head)
{
	return head - MIN(head, ring->aux_size);
}

static uint64_t present_head(const struct ring *ring)
{
	ring_publish_head(ring);
	return ring_aux_head(ring);
}

/* Copies what the ring has from @from on, less what is overwritten meanwhile. */
static int copy_live(struct aux_copy *copy, const struct ring *ring, uint64_t from)
{
	uint64_t head = present_head(ring), intact;
	int err = aux_copy_range(copy, ring, MAX(from, oldest_byte(ring, head)), head);

	if (err)
		return err;
	intact = oldest_byte(ring, present_head(ring));
	aux_copy_discard(copy, intact - MIN(intact, copy->offset));
	return 0;
}

int aux_copy_by_position(struct aux_copy *copy, const struct ring *ring,
			 struct aux_bookmark *bookmark, bool whole)
{
	int err = copy_live(copy, ring, whole ? 0 : bookmark->offset - bookmark->len);
	size_t checked;

	if (err)
		return err;
	copy->lapped = copy->offset > bookmark->offset;
	copy->fresh = copy->lapped ? 0 : bookmark->offset - copy->offset;
	checked = MIN(copy->fresh, bookmark->len);
	if (checked && memcmp(copy->buf + copy->fresh - checked,
			      bookmark->bytes + bookmark->len - checked, checked) != 0) {
		err = copy_live(copy, ring, 0);
		copy->lapped = true;
	}
	checked = MIN(copy->len, CHECKED_BYTES);
	return err ?: aux_bookmark_set(bookmark, copy->offset + copy->len,
				       copy->buf + copy->len - checked, checked);
}

/* Tells whether the ring still has the bytes of @copy that begin at @at. */
static bool still_there(const struct aux_copy *copy, const struct ring *ring, size_t at)
{
	size_t len = MIN(copy->len - at, CHECKED_BYTES);
	struct trace_bytes now = ring_aux_bytes(ring, copy->offset + at, copy->offset + at + len);
	size_t first = now.parts[0].iov_len;

	return !memcmp(copy->buf + at, now.parts[0].iov_base, first) &&
	       !memcmp(copy->buf + at + first, now.parts[1].iov_base, len - first);
}

/*
 * The trace may run on while this thread is preempted, and a head that is only an offset does not
 * show a whole lap. A lap would overwrite the bytes that were copied first. memcpy() may begin at
 * either end, so both ends of the copy are compared with the ring.
 */
int aux_copy_all(struct aux_copy *copy, const struct ring *ring)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		uint64_t head = ring_aux_head(ring);
		int err = aux_copy_range(copy, ring, head, head + ring->aux_size);

		if (err)
			return err;
		aux_copy_discard(copy, (ring_aux_head(ring) - head) % ring->aux_size);
		if (still_there(copy, ring, 0) &&
		    still_there(copy, ring, copy->len - MIN(copy->len, CHECKED_BYTES)))
			return 0;
	}
	aux_copy_discard(copy, copy->len);
	copy->lapped = true;
	return 0;
}

int aux_copy_trim_by_content(struct aux_copy *copy, struct aux_bookmark *bookmark)
{
	/* The TSCs may be a guest's, so their order proves nothing. */
	struct pt_overlap overlap = pt_find_overlap(bookmark->bytes, bookmark->len, copy->buf,
						    copy->len, true, true);
	bool consecutive = overlap.relation == PT_CONTINUES, first = !bookmark->len;
	int err;

	copy->fresh = overlap.start;
	copy->offset = bookmark->offset - copy->fresh;
	if (copy->fresh == copy->len) {
		/* Trace with no PSB cannot be placed, so it may be new, and then it is lost. */
		copy->lapped |= overlap.relation != PT_INSIDE && pt_without_zeros(copy->buf, copy->len);
		return 0;
	}
	err = aux_bookmark_set(bookmark, copy->offset + copy->len, copy->buf, copy->len);
	/* A ring that has not gone round yet has zeros before its first byte. */
	copy->lapped = first ? !copy->fresh || pt_without_zeros(copy->buf, copy->fresh) : !consecutive;
	if (!consecutive)
		aux_copy_discard(copy, copy->fresh);
	return err;
}
