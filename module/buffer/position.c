// SPDX-License-Identifier: GPL-2.0
/* Turns the values of the two output MSRs into a position in the trace. */
#include "buffer/buffer.h"

/* A single-entry CPU raises its PMI early, within this many bytes of the STOP. */
#define SINGLE_ENTRY_PMI_MARGIN 512

/*
 * Return: the first region of the table at physical address @base, or NULL. The search begins at
 * the current table and goes forward as the hardware does, so it takes few steps.
 */
static struct pt_region *pt_buffer_find_table(const struct pt_buffer *buf, u64 base)
{
	struct pt_region *start = buf->cur - (buf->cur->entry - pt_region_table(buf->cur));
	struct pt_region *end = buf->regions + buf->nr_regions;
	struct pt_region *first = start;

	while (first->output_base != base) {
		first = end - first > buf->regions_per_table ? first + buf->regions_per_table :
							       buf->regions;
		if (first == start)
			return NULL;
	}
	return first;
}

/* The slow path of pt_buffer_locate(), for when the hardware has left the current region */
int pt_buffer_search(struct pt_buffer *buf, u64 output_base, u64 output_mask)
{
	struct pt_region *first = pt_buffer_find_table(buf, output_base);
	unsigned long index = (u32)output_mask >> OUTPUT_INDEX_SHIFT;
	unsigned long offset = output_mask >> OUTPUT_OFFSET_SHIFT;
	unsigned long count;

	if (!first)
		return -EIO;
	count = min_t(unsigned long, buf->regions_per_table,
		      buf->regions + buf->nr_regions - first);

	/* Resting on the END entry is the same as having filled the region before it. */
	if (index == count && !offset)
		offset = first[--index].size;
	if (index >= count || offset > first[index].size)
		return -EIO;

	buf->cur = first + index;
	buf->output_off = offset;
	return 0;
}

/*
 * On a single-entry CPU, fills the end of a nearly full region with zeros, so that the trace goes
 * on in the next. A decoder reads them as PAD packets, since TraceEn was cleared between packets.
 */
static void pt_buffer_skip_margin(struct pt_buffer *buf)
{
	unsigned long left = buf->cur->size - buf->output_off;

	if (left > SINGLE_ENTRY_PMI_MARGIN)
		return;
	memset((u8 *)buf->cur->data + buf->output_off, 0, left);
	buf->output_off = buf->cur->size;
}

/**
 * pt_update_head() - bring the head up to what pt_buffer_locate() found
 * @buf: the buffer
 *
 * Return: how many bytes that adds. Whole laps in between would go unseen; the
 * markers rule them out in the modes that count bytes.
 */
unsigned long pt_update_head(struct pt_buffer *buf)
{
	unsigned long added;

	if (buf->single_entry && buf->mode != PT_BUFFER_SNAPSHOT)
		pt_buffer_skip_margin(buf);

	added = pt_buffer_offset(buf, buf->cur->start + buf->output_off - buf->head);
	/* No transaction begins at the end of a region, so this one has written a whole lap. */
	if (!added && buf->output_off == buf->cur->size)
		added = buf->size;
	buf->head += added;
	return added;
}
