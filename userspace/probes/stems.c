// SPDX-License-Identifier: GPL-2.0
#include "probes/stems.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/bpf/mappings.h"
#include "util/array.h"

struct stem_use {
	struct stem stem;
	int trigger;
};

struct stems {
	struct stem_use *uses;
	size_t count;
};

struct stems *stems_new(void)
{
	return xcalloc(1, sizeof(struct stems));
}

void stems_free(struct stems *stems)
{
	if (stems)
		free(stems->uses);
	free(stems);
}

static struct stem stem_of(const char *path)
{
	const char *name = lbasename(path), *deleted = strstr(name, " (deleted)");
	size_t length = MIN(strcspn(name, "."), STEM_SIZE - 1);
	struct stem stem = { 0 };

	memcpy(stem.text, name, deleted ? MIN(length, (size_t)(deleted - name)) : length);
	return stem;
}

bool stems_have(const struct stems *stems, const char *path, int trigger)
{
	struct stem stem = stem_of(path ? path : "");

	for (const struct stem_use *use = stems->uses; use < stems->uses + stems->count; use++)
		if ((!path || !strcmp(use->stem.text, stem.text)) &&
		    (trigger == ANY_TRIGGER || trigger == use->trigger))
			return true;
	return false;
}

void stems_add(struct stems *stems, const char *path, int trigger)
{
	if (!stems_have(stems, path, trigger))
		*ARRAY_APPEND(stems->uses, stems->count) = (struct stem_use){ stem_of(path), trigger };
}

void stems_export(const struct stems *stems, int map_fd)
{
	for (size_t i = 0; i < stems->count; i++)
		bpf_map_update_elem(map_fd, &stems->uses[i].stem, &(__u8){ 0 }, BPF_ANY);
}
