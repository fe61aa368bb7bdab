// SPDX-License-Identifier: GPL-2.0
#include "sideband/build_id.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/param.h>

static __attribute__((constructor)) void init_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* Calls elf_end() on @elf, which may be NULL. */
static struct build_id build_id_of_elf(Elf *elf)
{
	struct build_id id = { 0 };
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size > 0 && size <= PERF_BUILD_ID_MAX) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	elf_end(elf);
	return id;
}

struct build_id build_id_of_file(int fd)
{
	return build_id_of_elf(elf_begin(fd, ELF_C_READ, NULL));
}

struct build_id build_id_of_image(const void *image, size_t len)
{
	return build_id_of_elf(elf_memory((char *)image, len));
}

struct build_id build_id_of_map(const struct perf_record_mmap2 *map)
{
	struct build_id id = { 0 };

	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		id.size = MIN(map->build_id_size, PERF_BUILD_ID_MAX);
		memcpy(id.bytes, map->build_id, id.size);
	}
	return id;
}

bool build_id_equal(struct build_id a, struct build_id b)
{
	return !memcmp(&a, &b, sizeof(a));
}

void build_id_list(struct records *build_ids, const char *path, struct build_id id)
{
	struct perf_record_build_id entry = {
		.header = { .type = PERF_RECORD_HEADER_BUILD_ID,
			    .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_BUILD_ID_SIZE },
		.pid = -1, .size = id.size,
	};

	memcpy(entry.id, id.bytes, sizeof(entry.id));
	for_each_record(record, build_ids)
		if (!memcmp(((struct perf_record_build_id *)record)->id, entry.id,
			    sizeof(entry.id)))
			return;
	records_add(build_ids, &entry, offsetof(struct perf_record_build_id, filename), path, NULL);
}
