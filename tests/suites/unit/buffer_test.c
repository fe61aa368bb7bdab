// SPDX-License-Identifier: GPL-2.0
/*
 * The module's ToPA, position and marker code against a reference that knows
 * nothing of its data structures: it walks the tables as the CPU does.
 */
#include <sys/mman.h>

#include "buffer/buffer.h"
#include "unit.h"

/* Check's assertions log each success, which is too slow for millions. */
#define EXPECT(condition)                               \
	do {                                            \
		if (!(condition))                       \
			ck_abort_msg("%s", #condition); \
	} while (0)

/* Physical addresses are this far from virtual ones: above bit 48. */
#define PHYS_BIAS	(5ULL << 49)
#define ENTRY_BASE	0x000ffffffffff000ULL
#define ARENA_SIZE	(1UL << 34)

static int allocations_until_failure = -1;
static long live_allocations;

phys_addr_t virt_to_phys(const void *address)
{
	return (uintptr_t)address + PHYS_BIAS;
}

static void *to_virt(u64 entry)
{
	return (void *)((entry & ENTRY_BASE) - PHYS_BIAS);
}

static void *allocate(size_t alignment, size_t size)
{
	void *memory;

	if (allocations_until_failure-- == 0 || posix_memalign(&memory, alignment, size))
		return NULL;
	live_allocations++;
	return memset(memory, 0, size);
}

struct page *alloc_pages_node(int node, int gfp, unsigned int order)
{
	(void)node;
	EXPECT(gfp & __GFP_ZERO);
	return allocate(PAGE_SIZE, PAGE_SIZE << order);
}

void *kvzalloc_node(size_t size, int gfp, int node)
{
	(void)gfp;
	(void)node;
	return allocate(sizeof(u64), size);
}

void kvfree(void *memory)
{
	live_allocations -= !!memory;
	free(memory);
}

void free_page(unsigned long address)
{
	kvfree((void *)address);
}

static unsigned long random_below(unsigned long limit)
{
	return (unsigned long)random() % limit;
}

struct ring {
	struct pt_buffer buf;
	u8 *arena;
	void **pages;
};

/* Like the core's allocator under fragmentation: aligned chunks of any order, apart. */
static int ring_try_init(struct ring *ring, unsigned int nr_pages, unsigned int max_order,
			 enum pt_buffer_mode mode, bool single_entry)
{
	uintptr_t next;

	*ring = (struct ring){ .buf = { .mode = mode, .single_entry = single_entry } };
	ring->arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	ring->pages = calloc(nr_pages, sizeof(*ring->pages));
	EXPECT(ring->arena != MAP_FAILED && ring->pages);

	next = (uintptr_t)ring->arena;
	for (unsigned int page = 0; page < nr_pages; next += PAGE_SIZE) {
		unsigned long order = random_below(max_order + 1);
		unsigned long count = min(1UL << order, rounddown_pow_of_two(nr_pages - page));

		for (next = (next | (count * PAGE_SIZE - 1)) + 1; count--; next += PAGE_SIZE)
			ring->pages[page++] = (void *)next;
	}
	return pt_buffer_init_topa(&ring->buf, ring->pages, nr_pages, 0);
}

static void ring_init(struct ring *ring, unsigned int nr_pages, unsigned int max_order,
		      enum pt_buffer_mode mode, bool single_entry)
{
	EXPECT(!ring_try_init(ring, nr_pages, max_order, mode, single_entry));
}

static void ring_unmap(struct ring *ring)
{
	munmap(ring->arena, ARENA_SIZE);
	free(ring->pages);
}

static void ring_free(struct ring *ring)
{
	pt_buffer_fini_topa(&ring->buf);
	ring_unmap(ring);
	EXPECT(!live_allocations);
}

/* The CPU's side: its two MSRs, and what it met on its way. */
struct walk {
	u64 base;
	u64 mask;
	unsigned long written;
	unsigned long first_int; /* bytes written by then, or 0 */
	unsigned long nr_ints;
	unsigned long last_size; /* of the region that it ended in */
	unsigned long next_size; /* of the one after, if it stopped */
	bool stopped;
};

static unsigned long entry_size(u64 entry)
{
	return PAGE_SIZE << ((entry >> TOPA_SIZE_SHIFT) & 15);
}

static void next_entry(u64 **table, unsigned long *index)
{
	EXPECT(++*index < TOPA_TABLE_ENTRIES);
	if ((*table)[*index] & TOPA_END) {
		EXPECT(!((*table)[*index] & ~(ENTRY_BASE | TOPA_END)));
		*table = to_virt((*table)[*index]);
		*index = 0;
	}
}

/* Writes up to @limit bytes from the head, each of which must land where the reader will look. */
static struct walk walk(const struct ring *ring, unsigned long limit)
{
	const struct pt_buffer *buf = &ring->buf;
	u64 *table = to_virt(pt_buffer_output_base(buf));
	u64 mask = pt_buffer_output_mask(buf);
	unsigned long index = (u32)mask >> 7, offset = mask >> 32;
	struct walk result = { 0 };

	EXPECT((mask & 0x7f) == 0x7f);
	while (result.written < limit && !result.stopped) {
		u64 entry = table[index];
		unsigned long size = entry_size(entry);
		unsigned long step = min(size - offset, limit - result.written);
		unsigned long first = (buf->head + result.written) % buf->size, last = first + step - 1;
		u8 *data = (u8 *)to_virt(entry) + offset;

		EXPECT(offset < size && !(entry & ENTRY_BASE & (size - 1)) && !(entry & TOPA_END));
		EXPECT(data == (u8 *)ring->pages[first / PAGE_SIZE] + first % PAGE_SIZE);
		EXPECT(data + step - 1 == (u8 *)ring->pages[last / PAGE_SIZE] + last % PAGE_SIZE);
		result.written += step;
		result.last_size = size;
		offset += step;
		if (offset < size)
			break;

		if ((entry & TOPA_INT) && !result.nr_ints++)
			result.first_int = result.written;
		result.stopped = entry & TOPA_STOP;
		if (!result.stopped) {
			next_entry(&table, &index);
			offset = 0;
		}
	}
	result.base = virt_to_phys(table);
	result.mask = 0x7f | index << 7 | offset << 32;
	next_entry(&table, &index);
	result.next_size = entry_size(table[index]);
	return result;
}

static unsigned long collect(struct ring *ring, const struct walk *result)
{
	EXPECT(!pt_buffer_locate(&ring->buf, result->base, result->mask));
	EXPECT(pt_buffer_hit_stop(&ring->buf) == result->stopped);
	return pt_update_head(&ring->buf);
}

/* @room bytes are free, and the reader is due after @due more. */
static void check_markers(struct ring *ring, unsigned long head, unsigned long room,
			  unsigned long due)
{
	struct perf_output_handle handle = { .size = room - 1, .wakeup = head + due };
	struct pt_buffer *buf = &ring->buf;
	struct walk to_stop, to_int;

	pt_buffer_reset_offsets(buf, head);
	if (pt_buffer_reset_markers(buf, &handle)) {
		/*
		 * The reset may fail only if even the first region reaches into
		 * trace that is not collected.
		 */
		to_stop = walk(ring, 1);
		EXPECT(room < to_stop.last_size - (pt_buffer_output_mask(buf) >> 32));
		return;
	}

	to_stop = walk(ring, 2 * buf->size);
	EXPECT(to_stop.stopped && to_stop.written <= room);
	EXPECT(room - to_stop.written < to_stop.next_size);
	EXPECT(to_stop.first_int && to_stop.first_int <= to_stop.written && to_stop.nr_ints <= 2);

	/* INT is in the region where the reader is due, or else in the one before STOP's. */
	to_int = walk(ring, to_stop.first_int);
	EXPECT(to_int.written < due + to_int.last_size);
	EXPECT(to_int.written >= due || to_int.written + to_stop.last_size >= to_stop.written);
	EXPECT(to_stop.nr_ints == 2 || to_stop.written <= to_stop.last_size);

	EXPECT(collect(ring, &to_stop) == to_stop.written);
	EXPECT(buf->head == head + to_stop.written);
}

/* Within a page, only its first and last bytes can differ from the rest. */
static unsigned long next_case(unsigned long n)
{
	switch (n % PAGE_SIZE) {
	case 2:
		return n + PAGE_SIZE / 2;
	case PAGE_SIZE / 2 + 2:
		return n + PAGE_SIZE / 2 - 4;
	default:
		return n + 1;
	}
}

START_TEST(markers_for_every_head_and_tail_of_two_pages)
{
	struct ring ring;

	ring_init(&ring, 2, 0, PT_BUFFER_STREAM, false);
	for (unsigned long head = 0; head < ring.buf.size; head++)
		for (unsigned long room = 1; room <= ring.buf.size; room++)
			check_markers(&ring, head, room, (head + room) % ring.buf.size + 1);
	ring_free(&ring);
}
END_TEST

START_TEST(markers_for_every_head_tail_and_watermark_of_small_buffers)
{
	for (unsigned int nr_pages = 2; nr_pages <= 16; nr_pages *= 2) {
		struct ring ring;
		unsigned long size = nr_pages * PAGE_SIZE;

		ring_init(&ring, nr_pages, 2, PT_BUFFER_STREAM, false);
		/* The second lap crosses the point where positions wrap. */
		for (unsigned long head = -size; head != size; head = next_case(head))
			for (unsigned long room = 1; room <= size; room = next_case(room))
				for (unsigned long due = 1; due <= size + 1; due = next_case(due))
					check_markers(&ring, head, room, due);
		ring_free(&ring);
	}
}
END_TEST

START_TEST(markers_on_large_buffers_with_mixed_regions)
{
	for (unsigned int seed = 1; seed <= 60; seed++) {
		struct ring ring;

		srandom(seed);
		ring_init(&ring, 128 << seed % 10, seed % 11, PT_BUFFER_STREAM, false);
		for (int i = 0; i < 100; i++) {
			unsigned long grain = i % 2 ? 1 : PAGE_SIZE, steps = ring.buf.size / grain;

			check_markers(&ring, random_below(8 * steps) * grain,
				      (1 + random_below(steps)) * grain,
				      (1 + random_below(steps)) * grain);
		}
		ring_free(&ring);
	}
}
END_TEST

START_TEST(margin_is_announced_by_an_int)
{
	for (unsigned int seed = 1; seed <= 40; seed++) {
		struct ring ring;

		srandom(seed);
		ring_init(&ring, 4 << seed % 10, 6, PT_BUFFER_STREAM, false);
		for (int i = 0; i < 500; i++) {
			unsigned long size = ring.buf.size, head = random_below(4 * size);
			unsigned long used = i % 2 ? random_below(size) : random_below(size / 4);
			struct perf_output_handle handle = { .size = size - used - 1,
							     .wakeup = head + size };
			struct walk result;

			pt_buffer_reset_offsets(&ring.buf, head);
			if (pt_buffer_keep_margin(&ring.buf, &handle)) {
				EXPECT(used >= size / 4);
				continue;
			}
			EXPECT(!pt_buffer_reset_markers(&ring.buf, &handle));
			result = walk(&ring, size);
			EXPECT(result.written - result.first_int >= (size * 3 / 8 & PAGE_MASK));
		}
		ring_free(&ring);
	}
}
END_TEST

START_TEST(laps_are_counted_with_pmis_up_to_half_a_lap_late)
{
	for (unsigned int seed = 1; seed <= 40; seed++) {
		unsigned long total = 0;
		struct ring ring;

		srandom(seed);
		ring_init(&ring, 16 << seed % 9, seed % 7, PT_BUFFER_SNAPSHOT_ABS, false);
		for (int i = 0; i < 200; i++) {
			unsigned long size = ring.buf.size;
			struct walk result;

			pt_buffer_reset_offsets(&ring.buf, ring.buf.head);
			result = walk(&ring, size);
			EXPECT(!result.stopped && result.nr_ints == 2);
			result = walk(&ring, result.first_int + random_below(size / 2 - size / 64));
			collect(&ring, &result);
			total += result.written;
			EXPECT(ring.buf.head == total);
		}
		ring_free(&ring);
	}
}
END_TEST

START_TEST(single_entry_stops_at_each_region_and_pads_after_an_early_pmi)
{
	struct perf_output_handle handle = { 0 };
	struct ring ring;

	ring_init(&ring, 64, 4, PT_BUFFER_STREAM, true);
	while (ring.buf.head < 3 * ring.buf.size) {
		unsigned long head = ring.buf.head, left = 1 + random_below(512);
		struct walk whole, early;
		u8 *end;

		pt_buffer_reset_offsets(&ring.buf, head);
		whole = walk(&ring, ring.buf.size);
		EXPECT(whole.stopped && whole.nr_ints == 1 && whole.written == whole.last_size);
		EXPECT(((u64 *)to_virt(whole.base))[1] == (whole.base | TOPA_END));
		handle.size = whole.written - 2;
		EXPECT(pt_buffer_reset_markers(&ring.buf, &handle) == -ENOSPC);
		handle.size++;
		EXPECT(!pt_buffer_reset_markers(&ring.buf, &handle));

		end = (u8 *)ring.buf.cur->data + whole.written;
		memset(end - 1024, 0xff, 1024);
		early = walk(&ring, whole.written - left);
		EXPECT(collect(&ring, &early) == whole.written);
		EXPECT(end[-left - 1] == 0xff && !end[-left] && !end[-1]);
	}
	ring_free(&ring);
}
END_TEST

START_TEST(single_entry_snapshot_needs_contiguous_pages)
{
	struct ring ring;

	ck_assert_int_eq(ring_try_init(&ring, 16, 0, PT_BUFFER_SNAPSHOT, true), -EINVAL);
	ck_assert_int_eq(live_allocations, 0);
	ring_unmap(&ring);
}
END_TEST

START_TEST(output_msrs_outside_the_buffer_are_refused)
{
	struct ring ring;
	u64 base;

	ring_init(&ring, 1024, 0, PT_BUFFER_STREAM, false);
	pt_buffer_reset_offsets(&ring.buf, 5);
	base = pt_buffer_output_base(&ring.buf);
	ck_assert_int_eq(pt_buffer_locate(&ring.buf, 0, 0x7f), -EIO);
	ck_assert_int_eq(pt_buffer_locate(&ring.buf, base, 512 << 7), -EIO);
	ck_assert_int_eq(pt_buffer_locate(&ring.buf, base, (PAGE_SIZE + 1) << 32), -EIO);
	ck_assert_int_eq(pt_update_head(&ring.buf), 0);

	/* The table's END entry is still a valid position. */
	ck_assert_int_eq(pt_buffer_locate(&ring.buf, base, 511 << 7), 0);
	ck_assert_int_eq(pt_update_head(&ring.buf), 511 * PAGE_SIZE - 5);
	ring_free(&ring);
}
END_TEST

START_TEST(each_failed_allocation_unwinds)
{
	struct ring ring;
	int n = 0;

	for (;; n++) {
		allocations_until_failure = n;
		if (!ring_try_init(&ring, 1024, 0, PT_BUFFER_STREAM, false))
			break;
		ck_assert_int_eq(live_allocations, 0);
		ring_unmap(&ring);
	}
	/* The buffer allocates two arrays and three tables. */
	ck_assert_int_eq(n, 5);
	ring_free(&ring);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, markers_for_every_head_and_tail_of_two_pages);
	tcase_add_test(tests, markers_for_every_head_tail_and_watermark_of_small_buffers);
	tcase_add_test(tests, markers_on_large_buffers_with_mixed_regions);
	tcase_add_test(tests, margin_is_announced_by_an_int);
	tcase_add_test(tests, laps_are_counted_with_pmis_up_to_half_a_lap_late);
	tcase_add_test(tests, single_entry_stops_at_each_region_and_pads_after_an_early_pmi);
	tcase_add_test(tests, single_entry_snapshot_needs_contiguous_pages);
	tcase_add_test(tests, output_msrs_outside_the_buffer_are_refused);
	tcase_add_test(tests, each_failed_allocation_unwinds);
}
