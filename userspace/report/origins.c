// SPDX-License-Identifier: GPL-2.0
#include "report/origins.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/array.h"
#include "util/sysfile.h"

#include <libiberty/hashtab.h>

struct origins {
	htab_t identified;	/* the paths that have a build ID */
	struct build_id kernel_id;
	bool have_kernel, have_this_release, timeless;
};

static char *string_in(struct span span, size_t offset)
{
	span = span_from(span, offset);
	return xstrndup(span.len ? (const char *)span.buf : "", span.len);
}

/* Takes over @path. */
static void add_path(struct origins *origins, char *path)
{
	void **slot = htab_find_slot(origins->identified, path, INSERT);

	free(*slot);
	*slot = path;
}

static void read_build_id(struct origins *origins, struct span span)
{
	struct perf_record_build_id record;
	char *path = string_in(span, sizeof(record));

	span_read(span, &record, sizeof(record));
	if (!strcmp(path, "[kernel.kallsyms]"))
		memcpy(origins->kernel_id.bytes, record.id, sizeof(record.id));
	add_path(origins, path);
}

static void read_map(struct origins *origins, struct span span)
{
	struct perf_record_mmap2 map;
	char *path;

	span_read(span, &map, sizeof(map));
	if (!(map.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || !map.build_id_size)
		return;
	path = string_in(span, offsetof(struct perf_record_mmap2, filename));
	if (!strncmp(path, "[kernel.kallsyms]", strlen("[kernel.kallsyms]")))
		memcpy(origins->kernel_id.bytes, map.build_id, sizeof(map.build_id));
	add_path(origins, path);
}

static void read_attr(struct origins *origins, struct span span)
{
	struct perf_event_attr attr;

	span_read(span, &attr, sizeof(attr));
	origins->timeless |= !(attr.sample_type & PERF_SAMPLE_TIME);
}

static void read_release(struct origins *origins, struct span span)
{
	char *release = string_in(span, sizeof(uint32_t));
	struct utsname here;

	origins->have_this_release = !uname(&here) && !strcmp(release, here.release);
	free(release);
}

static void read_file(struct origins *origins, struct perf_reader *reader)
{
	struct perf_event_header header;
	struct perf_record record;
	struct span span;

	for (size_t i = 0; (span = perf_reader_attr(reader, i)).len; i++)
		read_attr(origins, span);
	while (perf_reader_next(reader, &record) > 0) {
		if (record.type == PERF_RECORD_HEADER_ATTR)
			read_attr(origins, span_from(record.span, sizeof(header)));
		else if (record.type == PERF_RECORD_HEADER_BUILD_ID)
			read_build_id(origins, record.span);
		else if (record.type == PERF_RECORD_MMAP2)
			read_map(origins, record.span);
	}
	if (!perf_reader_feature(reader, PERF_FEATURE_OSRELEASE, &span))
		read_release(origins, span);
	if (perf_reader_feature(reader, PERF_FEATURE_BUILD_ID, &span))
		return;
	for (; span_read(span, &header, sizeof(header)) && header.size;
	     span = span_from(span, header.size))
		read_build_id(origins, (struct span){ span.buf, MIN(span.len, header.size) });
}

/* A SHA-1 that is among the running kernel's notes is its build ID. */
static bool is_running_kernel(struct build_id id)
{
	FILE *file = sysfile_open("/sys/kernel/notes");
	char notes[4096];
	size_t len = file ? fread(notes, 1, sizeof(notes), file) : 0;

	if (file)
		fclose(file);
	return memmem(notes, len, id.bytes, id.size);
}

static bool find_kernel(const struct perf_contents *contents, const struct cache *cache,
			struct build_id id)
{
	char *copy = xasprintf("%s/" PERF_DIR_KCORE, contents->name);
	bool has_copy = !access(copy, F_OK);

	free(copy);
	if (has_copy || build_id_equal(id, (struct build_id){ .size = id.size }))
		return has_copy;
	return is_running_kernel(id) || (cache && cache_has(cache, id));
}

struct origins *origins_read(const struct perf_contents *contents, const struct cache *cache)
{
	struct origins *origins = xcalloc(1, sizeof(*origins));
	struct perf_reader reader;

	origins->identified = htab_create_alloc(64, htab_hash_string, htab_eq_string, free, xcalloc,
						free);
	origins->kernel_id.size = PERF_BUILD_ID_MAX;
	if (!perf_contents_reread(contents, &reader))
		read_file(origins, &reader);
	origins->have_kernel = find_kernel(contents, cache, origins->kernel_id);
	return origins;
}

void origins_free(struct origins *origins)
{
	if (origins)
		htab_delete(origins->identified);
	free(origins);
}

bool origins_identify(const struct origins *origins, const char *path)
{
	return htab_find(origins->identified, path);
}

bool origins_have_kernel(const struct origins *origins)
{
	return origins->have_kernel;
}

bool origins_have_this_release(const struct origins *origins)
{
	return origins->have_this_release;
}

bool origins_have_times(const struct origins *origins)
{
	return !origins->timeless;
}
