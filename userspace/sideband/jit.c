// SPDX-License-Identifier: GPL-2.0
#include "sideband/jit.h"

#include <errno.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>

#include "sideband/jit_image.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

static const struct perf_record_mmap2 *generated_map(const struct perf_event_header *record)
{
	const struct perf_record_mmap2 *map = (const void *)record;

	return record->type == PERF_RECORD_MMAP2 && (map->prot & PROT_EXEC) &&
	       !build_id_of_map(map).size && jit_is_anonymous(map->filename) ? map : NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct jit_range *a = left, *b = right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->start, b->start);
}

/* Sort by process and address, and join those that touch. */
static void merge(struct jit_ranges *ranges)
{
	size_t last = 0;

	if (!ranges->count)
		return;
	qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
	for (size_t i = 1; i < ranges->count; i++) {
		struct jit_range *kept = &ranges->items[last], next = ranges->items[i];

		if (next.pid == kept->pid && next.start <= kept->end)
			kept->end = MAX(kept->end, next.end);
		else
			ranges->items[++last] = next;
	}
	ranges->count = last + 1;
}

void jit_begin(struct jit *jit, struct history *history)
{
	struct records records = { 0 };
	struct tasks tasks = { 0 };

	if (jit->warned && !jit->wanted)
		return;
	/*
	 * The log has the mappings of ended processes. Only the state has those that a fork
	 * inherited.
	 */
	history_describe(history, &records);
	if (jit->wanted)
		history_state(history, UINT64_MAX, &tasks);
	tasks_describe(&tasks, 0, &records);
	for_each_record(record, &records) {
		const struct perf_record_mmap2 *map = generated_map(record);
		struct jit_range range = { 0 };

		if (!map)
			continue;
		range.start = map->start;
		range.end = map->start + map->len;
		*ARRAY_APPEND(jit->anyones.items, jit->anyones.count) = range;
		range.pid = map->pid;
		*ARRAY_APPEND(jit->known.items, jit->known.count) = range;
	}
	merge(&jit->known);
	merge(&jit->anyones);
	tasks_free(&tasks);
	records_free(&records);
}

static void note_address(struct jit *jit, uint64_t address)
{
	uint64_t page = address & PAGE_MASK;
	size_t at;

	if (!jit_ranges_find(&jit->anyones, address))
		return;
	at = BISECT(i, jit->nr_pages, jit->pages[i] < page);
	if (at < jit->nr_pages && jit->pages[at] == page)
		return;
	*ARRAY_APPEND(jit->pages, jit->nr_pages) = page;
	memmove(jit->pages + at + 1, jit->pages + at, (jit->nr_pages - 1 - at) * sizeof(page));
	jit->pages[at] = page;
}

/* A packet holds the low bits in which its address differs from the last. */
static uint64_t next_address(uint64_t last, const struct pt_packet_ip *packet)
{
	int bits = packet->ipc == pt_ipc_update_16 ? 16 : packet->ipc == pt_ipc_update_32 ? 32 :
		   packet->ipc == pt_ipc_update_48 ? 48 : 0;

	if (packet->ipc == pt_ipc_suppressed)
		return last;
	if (packet->ipc == pt_ipc_sext_48)
		return (int64_t)(packet->ip << 16) >> 16;
	return bits ? last >> bits << bits | packet->ip : packet->ip;
}

void jit_scan(struct jit *jit, const unsigned char *trace, size_t len)
{
	struct pt_config config = { .size = sizeof(config), .begin = (uint8_t *)trace,
				    .end = (uint8_t *)trace + len };
	struct pt_packet_decoder *decoder = jit->known.count && len ? pt_pkt_alloc_decoder(&config) :
								      NULL;
	struct pt_packet packet;
	uint64_t address = 0;

	while (decoder && pt_pkt_sync_forward(decoder) >= 0) {
		while (pt_pkt_next(decoder, &packet, sizeof(packet)) >= 0) {
			if (packet.type == ppt_psb)
				address = 0;
			if (packet.type != ppt_tip && packet.type != ppt_tip_pge &&
			    packet.type != ppt_tip_pgd && packet.type != ppt_fup)
				continue;
			address = next_address(address, &packet.payload.ip);
			note_address(jit, address);
		}
	}
	pt_pkt_free_decoder(decoder);
}

/*
 * Sets @reached in the ranges that hold a page which the trace names, and returns whether any
 * does. Packets do not say which process an address is in, so it counts for all of them.
 */
static bool find_reached(const struct jit *jit, struct jit_ranges *ranges)
{
	bool any = false;

	for (struct jit_range *range = ranges->items; range < ranges->items + ranges->count; range++) {
		size_t at = BISECT(i, jit->nr_pages, jit->pages[i] < range->start);

		range->reached = at < jit->nr_pages && jit->pages[at] < range->end;
		any |= range->reached;
	}
	return any;
}

static void add_map(struct records *out, const struct jit_range *range, const char *path,
		    struct build_id id, uint64_t time)
{
	struct perf_record_mmap2 map = {
		.header = { .type = PERF_RECORD_MMAP2,
			    .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID },
		.pid = range->pid, .tid = range->pid, .start = range->start,
		.len = range->end - range->start, .pgoff = JIT_TEXT_OFFSET,
		.build_id_size = id.size, .prot = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE,
	};

	memcpy(map.build_id, id.bytes, sizeof(id.bytes));
	records_add(out, &map, offsetof(struct perf_record_mmap2, filename), path,
		    &(struct perf_sample_id){ .pid = map.pid, .tid = map.tid, .time = time,
					      .id = ID_TRACKING });
}

struct saving {
	struct cache *cache;
	const struct records *sideband;
	uint64_t since, budget;
	struct records maps;
};

/* Each mprotect(2) maps the memory anew, as a fork does, so the copy is put back after those. */
static void save_range(struct saving *saving, const struct jit_range *range,
		       const struct jit_names *names)
{
	struct records image = { 0 };
	struct build_id id = jit_image_make(&image, range->start, range->code,
					    range->end - range->start, names);
	/* perf takes two files of one name for the same. */
	char *path = xasprintf("/ptcap-jit/%02x%02x%02x%02x/jit-%" PRIx64, id.bytes[0], id.bytes[1],
			       id.bytes[2], id.bytes[3], range->start);

	if (cache_add_image(saving->cache, path, id, &image)) {
		add_map(&saving->maps, range, path, id, saving->since);
		for_each_record(record, saving->sideband) {
			const struct perf_record_mmap2 *map = generated_map(record);
			const struct perf_record_fork *fork = (const void *)record;
			bool remapped = map ? map->pid == range->pid && map->start < range->end &&
					      map->start + map->len > range->start :
					record->type == PERF_RECORD_FORK && fork->tid == range->pid;

			if (remapped && record_id(record)->time >= saving->since)
				add_map(&saving->maps, range, path, id, record_id(record)->time + 1);
		}
	}
	free(path);
	records_free(&image);
}

static void save_process(const struct jit *jit, struct saving *saving, const struct jit_ranges *known)
{
	uint32_t pid = known->items[0].pid;
	struct jit_ranges used = { 0 };
	struct jit_names names = { 0 };
	int err = jit_ranges_in_use(known, &used);

	if (!err && find_reached(jit, &used))
		err = jit_ranges_copy(&used, &saving->budget);
	jit_names_read(&names, pid);
	for (size_t i = 0; i < used.count; i++)
		if (used.items[i].code)
			save_range(saving, &used.items[i], &names);
	if (err == -ESRCH)
		warning("--jit: process %u had ended or unmapped its generated code, which is lost; "
			"use a trigger that fires while it runs on", pid);
	else if (err == -EFBIG)
		warning("--jit: the generated code of process %u is past the limit of %s, and not "
			"all of it is saved", pid, SIZE_TEXT(MAX_JIT_BYTES));
	else if (err)
		warning("--jit: cannot read the memory of process %u: %s; that needs the right to "
			"debug it", pid, strerror(-err));
	jit_names_free(&names);
	jit_ranges_free(&used);
}

static void save(const struct jit *jit, uint64_t since, struct records *records)
{
	struct saving saving = { .cache = jit->cache, .sideband = records, .since = since,
				 .budget = MAX_JIT_BYTES };

	for (size_t first = 0, end = 0; first < jit->known.count; first = end) {
		struct jit_ranges process = { &jit->known.items[first], 0 };

		while (end < jit->known.count && jit->known.items[end].pid == process.items->pid)
			end++;
		process.count = end - first;
		if (find_reached(jit, &process))
			save_process(jit, &saving, &process);
	}
	records_put(records, saving.maps.buf, saving.maps.len);
	records_free(&saving.maps);
}

void jit_finish(struct jit *jit, uint64_t since, struct records *records)
{
	if (jit->nr_pages && jit->wanted) {
		save(jit, since, records);
	} else if (jit->nr_pages) {
		warning("the trace enters generated code, and will not decode there; --jit saves it");
		jit->warned = true;
	}
	jit_ranges_free(&jit->known);
	jit_ranges_free(&jit->anyones);
	free(jit->pages);
	jit->pages = NULL;
	jit->nr_pages = 0;
}
