// SPDX-License-Identifier: GPL-2.0
#include "report/spots.h"

#include <stdlib.h>

#include "util/array.h"

#include <libiberty/hashtab.h>

static hashval_t hash_spot(const void *entry)
{
	const struct spot *spot = entry;

	return htab_hash_pointer(spot->function->object) ^ spot->offset;
}

static int same_spot(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->function->object == b->function->object && a->offset == b->offset;
}

static struct spot *append(struct spots *spots, struct spot spot)
{
	spot.number = spots->count + 1;
	return *ARRAY_APPEND(spots->all, spots->count) = xmemdup(&spot, sizeof(spot), sizeof(spot));
}

/* An inlined call has a line and no instruction, so its spot is not in the table. */
static void name_inlinings(struct spots *spots, struct functions *functions, const struct spot *spot)
{
	for (struct inlining *each = spot->inlining; each && !each->function; each = each->outer) {
		each->function = functions_inlined(functions, spot->function->object, each);
		each->call_spot = append(spots, (struct spot){ .function = spot->function,
							       .inlining = each->outer,
							       .has_source = true,
							       .source = each->called })->number;
	}
}

uint32_t spots_add(struct spots *spots, struct functions *functions, struct function *function,
		   uint64_t offset)
{
	struct spot key = { .function = function, .offset = offset }, **slot;
	struct debug_info *info;

	if (!function->object)
		return 0;
	if (!spots->table)
		spots->table = htab_create_alloc(1024, hash_spot, same_spot, NULL, xcalloc, free);
	slot = (struct spot **)htab_find_slot(spots->table, &key, INSERT);
	if (*slot)
		return (*slot)->number;
	info = object_debug_info(function->object);
	key.inlining = info ? debug_info_inlining(info, offset) : NULL;
	*slot = append(spots, key);
	name_inlinings(spots, functions, *slot);
	return (*slot)->number;
}

struct source spot_source(const struct spots *spots, uint32_t number)
{
	struct spot *spot = spot_at(spots, number);

	if (!spot)
		return (struct source){ 0 };
	if (!spot->has_source) {
		struct debug_info *info = object_debug_info(spot->function->object);

		if (info)
			spot->source = debug_info_line(info, spot->offset);
		spot->has_source = true;
	}
	return spot->source;
}

void spots_free(struct spots *spots)
{
	for (size_t i = 0; i < spots->count; i++)
		free(spots->all[i]);
	free(spots->all);
	if (spots->table)
		htab_delete(spots->table);
}
