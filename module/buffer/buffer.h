/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An AUX area as the hardware sees it: a ring of output regions, listed in ToPA
 * tables (SDM vol. 3, "Table of Physical Addresses"). Nothing here touches an
 * MSR, and all but allocation is constant time and safe in NMI. The tables may
 * change only while TraceEn is clear.
 *
 * A "position" counts bytes from the start of the trace, like aux_head. An
 * "offset" is a position modulo the size of the ring.
 */
#ifndef PTCAP_BUFFER_H
#define PTCAP_BUFFER_H

#include <linux/perf_event.h>

#define TOPA_END		BIT_ULL(0)
#define TOPA_INT		BIT_ULL(2)
#define TOPA_STOP		BIT_ULL(4)
#define TOPA_SIZE_SHIFT		6
#define TOPA_MAX_ORDER		15
#define TOPA_TABLE_ENTRIES	(PAGE_SIZE / sizeof(u64))

/* The fields of IA32_RTIT_OUTPUT_MASK_PTRS */
#define OUTPUT_MASK_LOWER	0x7fULL
#define OUTPUT_INDEX_SHIFT	7
#define OUTPUT_OFFSET_SHIFT	32

enum pt_buffer_mode {
	PT_BUFFER_STREAM,	/* stops short of what the reader has not collected */
	PT_BUFFER_SNAPSHOT,	/* overwrites, with no interrupts; laps are not counted */
	PT_BUFFER_SNAPSHOT_ABS,	/* overwrites, and interrupts often enough to count laps */
};

/**
 * struct pt_region - physically contiguous pages, aligned to their size
 * @entry: its ToPA entry
 * @data: the pages
 * @start: its offset, which need not be a multiple of @size
 * @size: in bytes
 * @output_base: IA32_RTIT_OUTPUT_BASE while the hardware is in it
 * @output_mask: likewise the low half of IA32_RTIT_OUTPUT_MASK_PTRS
 */
struct pt_region {
	u64 *entry;
	void *data;
	unsigned long start;
	unsigned long size;
	u64 output_base;
	u32 output_mask;
};

/**
 * struct pt_buffer - the driver's side of one AUX area
 * @owner: THIS_MODULE. It comes first, so that it can be read even in another driver's AUX data
 * @size: in bytes, a power of two
 * @mode: how it is filled
 * @single_entry: the CPU takes one region per table, so software moves between them
 * @regions: in ring order
 * @nr_regions: how many
 * @regions_per_table: how many of them each table but the last lists
 * @region_of_page: for each page, an index into @regions
 * @head: the position of the next byte
 * @cur: the region that the hardware is in
 * @output_off: how much of @cur is written; all of it after a STOP
 * @stop: the region with the moving STOP marker
 * @intr: the region with the moving INT marker
 * @placed_for: the positions for which the markers were last placed: the start of @cur, the end
 *	of the free space, and the reader's wakeup
 * @needs_psb: what is written next does not continue what was written last
 * @gap: AUX flags of the gap that is open, which need not be reported again
 * @epoch: the capture's count of freezes and thaws when trace was last started here
 * @mark_epoch: the capture's count of marks when @mark was noted
 * @mark: the position of the moment that the capture wants kept
 * @hold_until: in jiffies, when threads will have waited long enough for room; 0 if there is room
 *
 * The members up to @region_of_page are constant once it is set up. The rest belong
 * to the CPU that has an AUX transaction open on it, and perf allows one at a time.
 */
struct pt_buffer {
	const void *owner;
	unsigned long size;
	enum pt_buffer_mode mode;
	bool single_entry;

	struct pt_region *regions;
	unsigned int nr_regions;
	unsigned int regions_per_table;
	u32 *region_of_page;

	unsigned long head;
	struct pt_region *cur;
	unsigned long output_off;
	struct pt_region *stop;
	struct pt_region *intr;
	struct {
		unsigned long cur, limit, wakeup;
	} placed_for;

	bool needs_psb;
	u32 gap;
	u32 epoch;
	u32 mark_epoch;
	unsigned long mark;
	unsigned long hold_until;
};

static inline unsigned long pt_buffer_offset(const struct pt_buffer *buf, unsigned long position)
{
	return position & (buf->size - 1);
}

static inline struct pt_region *pt_buffer_region_at(const struct pt_buffer *buf,
						    unsigned long position)
{
	return &buf->regions[buf->region_of_page[pt_buffer_offset(buf, position) >> PAGE_SHIFT]];
}

static inline u64 *pt_region_table(const struct pt_region *region)
{
	return (u64 *)((unsigned long)region->entry & PAGE_MASK);
}

/* Whether the hardware can leave the table that it starts in. */
static inline bool pt_buffer_spans_tables(const struct pt_buffer *buf)
{
	return !buf->single_entry && buf->nr_regions > buf->regions_per_table;
}

/* topa.c */
int pt_buffer_init_topa(struct pt_buffer *buf, void **pages, unsigned int nr_pages, int node);
void pt_buffer_fini_topa(struct pt_buffer *buf);

/* position.c */
int pt_buffer_search(struct pt_buffer *buf, u64 output_base, u64 output_mask);
unsigned long pt_update_head(struct pt_buffer *buf);

/* markers.c */
void pt_buffer_init_markers(struct pt_buffer *buf);
int pt_buffer_reset_markers(struct pt_buffer *buf, struct perf_output_handle *handle);
bool pt_buffer_keep_margin(const struct pt_buffer *buf, struct perf_output_handle *handle);

/* The functions below are inline because they run at every context switch. */

static inline void pt_buffer_reset_offsets(struct pt_buffer *buf, unsigned long head)
{
	buf->head = head;
	buf->cur = pt_buffer_region_at(buf, head);
	buf->output_off = pt_buffer_offset(buf, head) - buf->cur->start;
}

static inline u64 pt_buffer_output_base(const struct pt_buffer *buf)
{
	return buf->cur->output_base;
}

static inline u64 pt_buffer_output_mask(const struct pt_buffer *buf)
{
	return buf->cur->output_mask | (u64)buf->output_off << OUTPUT_OFFSET_SHIFT;
}

/**
 * pt_buffer_locate() - set @buf's cur and output_off to where the hardware has written up to
 * @buf: the buffer
 * @output_base: IA32_RTIT_OUTPUT_BASE, read with TraceEn clear
 * @output_mask: IA32_RTIT_OUTPUT_MASK_PTRS, likewise
 *
 * Return: 0, or -EIO, with nothing changed, if the MSRs point outside this buffer.
 */
static inline int pt_buffer_locate(struct pt_buffer *buf, u64 output_base, u64 output_mask)
{
	const struct pt_region *cur = buf->cur;
	unsigned long offset = output_mask >> OUTPUT_OFFSET_SHIFT;

	if (output_base != cur->output_base || (u32)output_mask != cur->output_mask ||
	    offset > cur->size)
		return pt_buffer_search(buf, output_base, output_mask);
	buf->output_off = offset;
	return 0;
}

/* Whether the trace has run into a STOP marker, and lost what came after. */
static inline bool pt_buffer_hit_stop(const struct pt_buffer *buf)
{
	return buf->output_off == buf->cur->size && (*buf->cur->entry & TOPA_STOP);
}

#endif
