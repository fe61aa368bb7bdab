/* SPDX-License-Identifier: GPL-2.0 */
/* The GNU build IDs by which perf tells binaries apart. */
#ifndef PTCAP_SIDEBAND_BUILD_ID_H
#define PTCAP_SIDEBAND_BUILD_ID_H

#include "perfdata/records.h"

/* @size is 0 if there is none, and the bytes past it are zero. */
struct build_id {
	uint8_t size;
	uint8_t bytes[PERF_BUILD_ID_MAX];
};

struct build_id build_id_of_file(int fd);
struct build_id build_id_of_image(const void *image, size_t len);
struct build_id build_id_of_map(const struct perf_record_mmap2 *map);

bool build_id_equal(struct build_id a, struct build_id b);

/* Add a PERF_RECORD_HEADER_BUILD_ID to @build_ids, unless they have one for @id. */
void build_id_list(struct records *build_ids, const char *path, struct build_id id);

#endif
