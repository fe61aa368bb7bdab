// SPDX-License-Identifier: GPL-2.0
#include "report/dlfilter/places.h"

#include <search.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

/* perf keeps its names until it ends, so their addresses identify them. */
struct symbol {
	const char *file, *name;
	uint32_t number;
};

extern struct perf_dlfilter_fns perf_dlfilter_fns;

static void put_symbol(const struct perf_dlfilter_al *where)
{
	const char *name = where->sym ?: "";
	size_t file_len = strnlen(where->dso, WIRE_MAX_TEXT), len = strnlen(name, WIRE_MAX_TEXT);
	struct wire_symbol record = {
		.header = { 0, WIRE_SYMBOL, sizeof(record) + file_len + len + 2 },
		.id_size = MIN(where->buildid_size, WIRE_ID_SIZE),
	};

	memcpy(record.id, where->buildid, record.id_size);
	put(&record, sizeof(record));
	put(where->dso, file_len);
	put("", 1);
	put(name, len);
	put("", 1);
}

static int compare_symbols(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct symbol, number));
}

/* Returns 0 if there is no memory. */
static uint32_t number_of(struct places *places, const struct perf_dlfilter_al *where)
{
	const struct symbol key = { where->dso, where->sym, places->nr_symbols + 1 }, **node;
	struct symbol *symbol;

	node = tfind(&key, &places->symbols, compare_symbols);
	if (!node) {
		symbol = malloc(sizeof(*symbol));
		if (symbol) {
			*symbol = key;
			node = tsearch(symbol, &places->symbols, compare_symbols);
		}
		if (!node) {
			free(symbol);
			return 0;
		}
		places->nr_symbols++;
		put_symbol(where);
	}
	return (*node)->number;
}

static uint32_t hash(uint64_t value)
{
	return (value * 0x9e3779b97f4a7c15ULL) >> 32;
}

static bool holds(const struct known_place *place, uint64_t address, struct placement placement)
{
	return place->address == address && place->placement.file == placement.file &&
	       place->placement.bias == placement.bias;
}

/* @where is NULL if nothing is mapped there. */
static void put_place(struct places *places, struct known_place *place,
		      const struct perf_dlfilter_al *where)
{
	struct wire_place record = { .header = { 0, WIRE_PLACE, sizeof(record) },
				     .slot = place->slot, .address = place->address };

	if (where) {
		record.symbol = number_of(places, where);
		record.symbol_offset = where->symoff;
		record.file_offset = where->addr;
		place->function_start = place->address - where->symoff;
		place->function_size = where->sym_end - where->sym_start;
	}
	put(&record, sizeof(record));
}

const struct known_place *places_find(struct places *places,
				      const struct perf_dlfilter_sample *sample,
				      enum branch_end end, void *context)
{
	uint64_t address = end == END_TO ? sample->addr : sample->ip, number = address / PAGE_SIZE;
	/* Each end has its own half of the slots, so that one does not take the other's. */
	uint32_t slot = 2 + hash(address) % (WIRE_NR_SLOTS / 2 - 1) * 2 + end;
	struct known_page *page = &places->pages[hash(number) % NR_KNOWN_PAGES];
	struct known_place *place = &places->slots[slot];
	const struct perf_dlfilter_al *where;

	if (!address)
		return &places->slots[0];
	if (page->generation == places->generation && page->number == number &&
	    page->pid == sample->pid && holds(place, address, page->placement))
		return place;

	where = (end == END_TO ? perf_dlfilter_fns.resolve_addr :
				 perf_dlfilter_fns.resolve_ip)(context);
	where = where && where->dso ? where : NULL;
	*page = (struct known_page){ number, places->generation, sample->pid, { 0 } };
	if (where)
		page->placement = (struct placement){ where->dso, address - where->addr };
	/*
	 * perf inject --jit maps its images at times when the thread was not in the
	 * kernel, which places_doubt() misses. So such a page is never remembered, nor
	 * is one with nothing mapped.
	 */
	if (!where || strstr(where->dso, "/jitted-"))
		page->generation--;
	if (!holds(place, address, page->placement)) {
		*place = (struct known_place){ address, page->placement, 0, 0, slot };
		put_place(places, place, where);
	}
	return place;
}

void places_free(struct places *places)
{
	tdestroy(places->symbols, free);
}
