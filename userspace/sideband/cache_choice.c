// SPDX-License-Identifier: GPL-2.0
#include "sideband/cache_choice.h"

#include <stdlib.h>
#include <unistd.h>

#include "sideband/cache.h"
#include "sideband/cache_directory.h"
#include "util/array.h"

/* Only this many of a trace's mappings are looked up in each cache. */
#define MAX_COMPARED 4096

/* In /tmp, another user could offer binaries of their own for our trace. */
static bool belongs_with(const char *directory, const char *path)
{
	struct stat cache, file;

	return !stat(directory, &cache) && !stat(path, &file) &&
	       (cache.st_uid == file.st_uid || cache.st_uid == geteuid() || !cache.st_uid);
}

static size_t count_binaries(const char *directory, const struct perf_contents *contents)
{
	const struct span file = { contents->mapping.buf, contents->mapping.len };
	size_t found = 0, compared = 0;
	struct perf_reader reader;
	struct perf_record record;

	if (!directory || perf_reader_open(&reader, contents->name, file))
		return 0;
	while (compared < MAX_COMPARED && perf_reader_next(&reader, &record) > 0) {
		struct perf_record_mmap2 map;

		if (record.type != PERF_RECORD_MMAP2 || !span_read(record.span, &map, sizeof(map)) ||
		    !build_id_of_map(&map).size)
			continue;
		compared++;
		found += cache_directory_has(directory, build_id_of_map(&map), CACHED_BINARY);
	}
	return found;
}

char *cache_choose(const struct perf_contents *contents)
{
	char *beside = cache_directory_beside(contents->name), *usual = cache_default_directory();
	size_t found = belongs_with(beside, contents->name) ? count_binaries(beside, contents) : 0;
	const char *named = getenv("PERF_BUILDID_DIR");
	char *chosen = NULL;

	if (found && found >= count_binaries(usual, contents))
		chosen = xstrdup(beside);
	else if (named && *named)
		chosen = xstrdup(named);
	free(usual);
	free(beside);
	return chosen;
}
