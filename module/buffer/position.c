// SPDX-License-Identifier: GPL-2.0
/* Converts between a position in the trace and the values of the two output MSRs. */
#include <linux/io.h>

#include "buffer/buffer.h"

/* A single-entry CPU raises its PMI early, within this many bytes of the STOP. */
#define SINGLE_ENTRY_PMI_MARGIN 512

void pt_buffer_reset_offsets(struct pt_buffer *buf, unsigned long head)
{
	buf->head = head;
	buf->cur = pt_buffer_region_at(buf, head);
	buf->output_off = pt_buffer_offset(buf, head) - buf->cur->start;
}

u64 pt_buffer_output_base(const struct pt_buffer *buf)
{
	return virt_to_phys(pt_region_table(buf->cur));
}

u64 pt_buffer_output_mask(const struct pt_buffer *buf)
{
	u64 index = buf->cur->entry - pt_region_table(buf->cur);

	return OUTPUT_MASK_LOWER | index << OUTPUT_INDEX_SHIFT |
	       (u64)buf->output_off << OUTPUT_OFFSET_SHIFT;
}

/*
 * The first region of the table at @base. The hardware only moves forward, so
 * this takes a step for each table that it has filled since the last time.
 */
static struct pt_region *pt_buffer_find_table(const struct pt_buffer *buf, u64 base)
{
	struct pt_region *start = buf->cur - (buf->cur->entry - pt_region_table(buf->cur));
	struct pt_region *end = buf->regions + buf->nr_regions;
	struct pt_region *first = start;

	while (virt_to_phys(first->entry) != base) {
		first = end - first > buf->regions_per_table ? first + buf->regions_per_table :
							       buf->regions;
		if (first == start)
			return NULL;
	}
	return first;
}

/**
 * pt_buffer_locate() - move to where the hardware has got
 * @buf: the buffer
 * @output_base: IA32_RTIT_OUTPUT_BASE, read with TraceEn clear
 * @output_mask: IA32_RTIT_OUTPUT_MASK_PTRS, likewise
 *
 * Return: 0, or -EIO, with nothing changed, if that is not in this buffer.
 */
int pt_buffer_locate(struct pt_buffer *buf, u64 output_base, u64 output_mask)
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

/* Whether the trace has run into a STOP marker, and lost what came after. */
bool pt_buffer_hit_stop(const struct pt_buffer *buf)
{
	return buf->output_off == buf->cur->size && (*buf->cur->entry & TOPA_STOP);
}

/* Zeros are PAD packets, and TraceEn was cleared between two packets. */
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
	/* A trace never starts at the end of a region: it went from empty to full. */
	if (!added && buf->output_off == buf->cur->size)
		added = buf->size;
	buf->head += added;
	return added;
}
