// SPDX-License-Identifier: GPL-2.0
/* Cuts the AUX pages into regions, and builds the ToPA tables that list them. May sleep. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "buffer/buffer.h"

static u64 *topa_alloc(int node)
{
	struct page *page = alloc_pages_node(node, GFP_KERNEL | __GFP_ZERO, 0);

	return page ? page_address(page) : NULL;
}

static void topa_free(u64 *table)
{
	free_page((unsigned long)table);
}

/*
 * The most pages that a region may have. A STOP acts only at the end of a region and so wastes up
 * to a region, which calls for many small ones. A single-entry CPU stops at the end of every
 * region and may lose trace there, so it gets few. With no PMI to move it on, as in plain
 * snapshot mode, it must have just one, around which it wraps.
 */
static unsigned int topa_max_pages(const struct pt_buffer *buf)
{
	unsigned long regions = 64;

	if (buf->single_entry)
		regions = buf->mode == PT_BUFFER_SNAPSHOT ? 1 : 4;
	return clamp((buf->size >> PAGE_SHIFT) / regions, 1UL, 1UL << TOPA_MAX_ORDER);
}

/* The order of the largest region that can start at the first of @pages. */
static unsigned int topa_region_order(void **pages, unsigned int max_pages)
{
	phys_addr_t base = virt_to_phys(pages[0]);
	unsigned int n = 1;

	while (n < max_pages && virt_to_phys(pages[n]) == base + n * PAGE_SIZE)
		n++;
	return __ffs(rounddown_pow_of_two(n) | base >> PAGE_SHIFT);
}

static void topa_divide(struct pt_buffer *buf, void **pages, unsigned int nr_pages)
{
	unsigned int max_pages = topa_max_pages(buf);
	unsigned int page = 0;

	while (page < nr_pages) {
		unsigned int order = topa_region_order(pages + page,
						       min(max_pages, nr_pages - page));

		memset32(buf->region_of_page + page, buf->nr_regions++, 1U << order);
		page += 1U << order;
	}
}

static void topa_describe_regions(struct pt_buffer *buf, void **pages, unsigned int nr_pages)
{
	unsigned int page;

	for (page = 0; page < nr_pages; page++) {
		struct pt_region *region = &buf->regions[buf->region_of_page[page]];

		if (!region->size) {
			region->data = pages[page];
			region->start = page * PAGE_SIZE;
		}
		region->size += PAGE_SIZE;
	}
}

static int topa_fill_tables(struct pt_buffer *buf, int node)
{
	u64 *entry = NULL;
	unsigned int i;

	for (i = 0; i < buf->nr_regions; i++) {
		struct pt_region *region = &buf->regions[i];

		entry = i % buf->regions_per_table ? entry + 1 : topa_alloc(node);
		if (!entry)
			return -ENOMEM;
		*entry = virt_to_phys(region->data) |
			 __ffs(region->size >> PAGE_SHIFT) << TOPA_SIZE_SHIFT;
		region->entry = entry;
		region->output_base = virt_to_phys(pt_region_table(region));
		region->output_mask = OUTPUT_MASK_LOWER |
				      (i % buf->regions_per_table) << OUTPUT_INDEX_SHIFT;
	}
	return 0;
}

/* The END entry of a single-entry table must point at that table. */
static void topa_link_tables(struct pt_buffer *buf)
{
	unsigned int first;

	for (first = 0; first < buf->nr_regions; first += buf->regions_per_table) {
		unsigned int end = min(first + buf->regions_per_table, buf->nr_regions);
		unsigned int next = buf->single_entry ? first : end % buf->nr_regions;

		buf->regions[end - 1].entry[1] = buf->regions[next].output_base | TOPA_END;
	}
}

/**
 * pt_buffer_init_topa() - build the tables for an AUX area
 * @buf: zeroed, but for its mode and single_entry
 * @pages: the pages, in ring order
 * @nr_pages: how many, a power of two
 * @node: where to allocate
 *
 * Return: 0, -ENOMEM, or -EINVAL if this CPU cannot wrap around these pages.
 */
int pt_buffer_init_topa(struct pt_buffer *buf, void **pages, unsigned int nr_pages, int node)
{
	int err = -ENOMEM;

	buf->size = nr_pages * PAGE_SIZE;
	buf->regions_per_table = buf->single_entry ? 1 : TOPA_TABLE_ENTRIES - 1;
	buf->region_of_page = kvzalloc_node(array_size(nr_pages, sizeof(u32)), GFP_KERNEL, node);
	if (!buf->region_of_page)
		return -ENOMEM;

	topa_divide(buf, pages, nr_pages);
	if (buf->single_entry && buf->mode == PT_BUFFER_SNAPSHOT && buf->nr_regions > 1) {
		err = -EINVAL;
		goto fail;
	}

	buf->regions = kvzalloc_node(array_size(buf->nr_regions, sizeof(*buf->regions)),
				     GFP_KERNEL, node);
	if (!buf->regions)
		goto fail;
	topa_describe_regions(buf, pages, nr_pages);

	err = topa_fill_tables(buf, node);
	if (err)
		goto fail;
	topa_link_tables(buf);
	pt_buffer_init_markers(buf);
	return 0;

fail:
	pt_buffer_fini_topa(buf);
	return err;
}

void pt_buffer_fini_topa(struct pt_buffer *buf)
{
	unsigned int i;

	for (i = 0; buf->regions && i < buf->nr_regions; i += buf->regions_per_table)
		topa_free(buf->regions[i].entry);
	kvfree(buf->regions);
	kvfree(buf->region_of_page);
}
