// SPDX-License-Identifier: GPL-2.0
#include "probes/catalog.h"

#include <stdlib.h>

#include "probes/functions.h"
#include "symbols/match.h"
#include "symbols/place.h"
#include "util/array.h"
#include "util/error.h"

#define USDT_PREFIX "usdt:"

struct catalog {
	struct binary *binary;
	const char *pattern;
	struct catalog_item *items;
	size_t count;
};

static bool is_contained(const char *pattern, const char *name)
{
	return !strchr(pattern, '*') && strcasestr(name, pattern);
}

static void add_functions(struct catalog *catalog)
{
	const struct symbol_table *table = binary_symbols(catalog->binary);

	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->symbols[i];
		char *name = symbol_demangle(symbol->name);

		if (symbol_match(symbol, catalog->pattern) ||
		    (is_contained(catalog->pattern, name) && !symbol_is_cold_part(symbol)))
			*ARRAY_APPEND(catalog->items, catalog->count) = (struct catalog_item){
				.name = name, .symbol = symbol, .offset = symbol->address };
		else
			free(name);
	}
}

static void add_usdt_sites(struct catalog *catalog)
{
	struct usdt_note *notes;
	size_t count = binary_usdt_notes(catalog->binary, &notes);

	for (size_t i = 0; i < count; i++) {
		char *name = concat(USDT_PREFIX, notes[i].provider, ":", notes[i].name, NULL);
		const struct symbol whole = { .name = name }, bare = { .name = strchr(name, ':') + 1 },
				    last = { .name = strrchr(name, ':') + 1 };

		if (symbol_match(&whole, catalog->pattern) || symbol_match(&bare, catalog->pattern) ||
		    symbol_match(&last, catalog->pattern) || is_contained(catalog->pattern, name))
			*ARRAY_APPEND(catalog->items, catalog->count) =
				(struct catalog_item){ .name = name, .offset = notes[i].offset };
		else
			free(name);
	}
	free(notes);
}

static int compare_items(const void *left, const void *right)
{
	const struct catalog_item *a = left, *b = right;
	int order = ORDER(!a->symbol, !b->symbol);

	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : ORDER(a->offset, b->offset);
}

/* An exported function is in both symbol tables, and a C++ constructor has two symbols. */
static void sort_and_merge(struct catalog *catalog)
{
	struct catalog_item *items = catalog->items;
	size_t kept = 0;

	if (!catalog->count)
		return;
	qsort(items, catalog->count, sizeof(*items), compare_items);
	for (size_t i = 0; i < catalog->count; i++) {
		if (kept && !compare_items(&items[kept - 1], &items[i]))
			free(items[i].name);
		else
			items[kept++] = items[i];
	}
	catalog->count = kept;
}

static bool is_admitted(const struct site *function, enum function_use use)
{
	struct sites sites = { 0 };
	int err = function_admit(function, use, &sites);

	free(sites.sites);
	return !err;
}

static void judge(struct binary *binary, struct catalog_item *item)
{
	const struct site site = { .binary = binary, .address = item->offset, .symbol = item->symbol };

	if (item->symbol) {
		item->can_probe = is_admitted(&site, USE_ENTRY);
		item->can_time = item->can_probe && is_admitted(&site, USE_CALLS);
	} else {
		item->can_probe = !place_check(binary, item->offset);
	}
	if (item->symbol ? !item->can_time : !item->can_probe)
		item->reason = xstrndup(error_text(), strcspn(error_text(), "\n"));
}

size_t catalog_read(struct binary *binary, const char *pattern, struct catalog_item **items)
{
	struct catalog catalog = { .binary = binary, .pattern = pattern };

	add_functions(&catalog);
	add_usdt_sites(&catalog);
	sort_and_merge(&catalog);
	for (size_t i = 0; i < catalog.count; i++)
		judge(binary, &catalog.items[i]);
	*items = catalog.items;
	return catalog.count;
}

void catalog_free(struct catalog_item *items, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(items[i].name);
		free(items[i].reason);
	}
	free(items);
}
