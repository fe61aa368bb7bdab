// SPDX-License-Identifier: GPL-2.0
#include "sideband/jit_memory.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "util/array.h"
#include "util/lines.h"
#include "util/process.h"
#include "util/sysfile.h"

/* In /proc/PID/pagemap, these bits say that a page is present or swapped. */
#define PAGE_IN_USE	(3ULL << 62)
#define PAGES_PER_READ	4096
/* Pages in use that are closer than this make one range. */
#define MAX_HOLE	(256 << 10)

bool jit_is_anonymous(const char *name)
{
	static const char *const patterns[] = { "", "//anon", "\\[anon*", "\\[heap]", "\\[stack*",
						"/dev/zero*", "/anon_hugepage*", "/memfd:*", "/SYSV*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

struct jit_range *jit_ranges_find(const struct jit_ranges *ranges, uint64_t address)
{
	size_t at = BISECT(i, ranges->count, ranges->items[i].end <= address);

	return at < ranges->count && ranges->items[at].start <= address ? &ranges->items[at] : NULL;
}

/* A JIT may reserve gigabytes, and reading a page that it has not touched would map one. */
static void add_pages_in_use(struct jit_ranges *used, int pagemap, struct jit_range range)
{
	uint64_t entries[PAGES_PER_READ];
	struct jit_range *last = NULL;

	for (uint64_t address = range.start; address < range.end;) {
		size_t count = MIN((range.end - address) / PAGE_SIZE, PAGES_PER_READ);

		if (!count || pread(pagemap, entries, count * sizeof(*entries),
				    address / PAGE_SIZE * sizeof(*entries)) !=
			      (ssize_t)(count * sizeof(*entries)))
			return;
		for (size_t i = 0; i < count; i++, address += PAGE_SIZE) {
			if (!(entries[i] & PAGE_IN_USE))
				continue;
			if (!last || address - last->end > MAX_HOLE) {
				last = ARRAY_APPEND(used->items, used->count);
				*last = (struct jit_range){ .pid = range.pid, .start = address };
			}
			last->end = address + PAGE_SIZE;
		}
	}
}

int jit_ranges_in_use(const struct jit_ranges *known, struct jit_ranges *used)
{
	uint32_t pid = known->items[0].pid;
	FILE *pagemap = sysfile_open("/proc/%u/pagemap", pid);
	int err = -ESRCH;

	if (!pagemap)
		return errno == ENOENT ? -ESRCH : -errno;
	/* No record tells of munmap(2). A process that has ended has no mappings. */
	for_each_line(line, sysfile_open("/proc/%u/maps", pid)) {
		struct process_map map = process_parse_map(line.text);
		size_t at = BISECT(i, known->count, known->items[i].end <= map.start);

		err = 0;
		for (; jit_is_anonymous(map.name) && at < known->count &&
		       known->items[at].start < map.end; at++)
			add_pages_in_use(used, fileno(pagemap), (struct jit_range){
				.pid = pid, .start = MAX(map.start, known->items[at].start),
				.end = MIN(map.end, known->items[at].end) });
	}
	fclose(pagemap);
	return err;
}

/*
 * Sets @reached in the ranges that @range's direct branches lead to. Nothing is decoded: every
 * byte that could be the opcode of a CALL, JMP or Jcc with a 32-bit distance is taken for one.
 */
static bool follow_branches(struct jit_ranges *used, const struct jit_range *range)
{
	const unsigned char *code = range->code;
	bool found = false;

	for (size_t i = 0; i + 5 <= range->end - range->start; i++) {
		struct jit_range *target;
		int32_t distance;

		if ((code[i] & 0xfe) != 0xe8 && !(i && code[i - 1] == 0x0f && code[i] >> 4 == 8))
			continue;
		memcpy(&distance, code + i + 1, sizeof(distance));
		target = jit_ranges_find(used, range->start + i + 5 + distance);
		if (target && !target->reached)
			target->reached = found = true;
	}
	return found;
}

static int copy_range(int memory, struct jit_range *range, uint64_t *budget)
{
	size_t len = range->end - range->start;

	if (len > *budget)
		return -EFBIG;
	range->code = xmalloc(len);
	if (pread(memory, range->code, len, range->start) == (ssize_t)len) {
		*budget -= len;
		return 0;
	}
	free(range->code);
	range->code = NULL;
	return -ESRCH;
}

int jit_ranges_copy(struct jit_ranges *used, uint64_t *budget)
{
	FILE *memory = used->count ? sysfile_open("/proc/%u/mem", used->items[0].pid) : NULL;
	int err = 0;

	if (!memory)
		return !used->count ? 0 : errno == ENOENT ? -ESRCH : -errno;
	for (bool grown = true; grown;) {
		grown = false;
		for (struct jit_range *range = used->items; range < used->items + used->count; range++) {
			if (!range->reached || range->code)
				continue;
			err = copy_range(fileno(memory), range, budget) ?: err;
			grown |= range->code && follow_branches(used, range);
		}
	}
	fclose(memory);
	return err;
}

void jit_ranges_free(struct jit_ranges *ranges)
{
	while (ranges->count)
		free(ranges->items[--ranges->count].code);
	free(ranges->items);
	ranges->items = NULL;
}
