// SPDX-License-Identifier: GPL-2.0
#include "record/earlier.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/contents.h"
#include "sideband/cache_directory.h"
#include "util/array.h"
#include "util/error.h"

#define FOUR_DIGITS	"[0-9][0-9][0-9][0-9]"
#define TIMESTAMP	"." FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS
#define TIMESTAMP_SIZE	17
#define HOOK_SUFFIX	"[!0-9]*"

/* Returns the paths that are @start, taken as it is, and then match @pattern. They are sorted. */
static glob_t find(const char *start, const char *pattern)
{
	char *whole = xmalloc(2 * strlen(start) + strlen(pattern) + 1), *out = whole;
	glob_t found = { 0 };

	for (; *start; start++) {
		if (strchr("\\*?[]{},", *start))
			*out++ = '\\';
		*out++ = *start;
	}
	memcpy(out, pattern, strlen(pattern) + 1);
	glob(whole, GLOB_BRACE, NULL, &found);
	free(whole);
	return found;
}

char **earlier_names(const char *output)
{
	size_t length = strlen(output) + TIMESTAMP_SIZE, count = 0;
	glob_t found = find(output, TIMESTAMP "*");
	char **names = NULL;

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];

		if ((path[length] < '0' || path[length] > '9') &&
		    (!count || strncmp(names[count - 1], path, length) != 0))
			*ARRAY_APPEND(names, count) = xstrndup(path, length);
	}
	*ARRAY_APPEND(names, count) = NULL;
	globfree(&found);
	return names;
}

static void use_build_ids(const struct perf_contents *contents, struct cache_budget *budget)
{
	const struct span file = { contents->mapping.buf, contents->mapping.len };
	struct perf_record_build_id record;
	struct perf_reader reader;
	struct span rest;

	if (perf_reader_open(&reader, contents->name, file) ||
	    perf_reader_feature(&reader, PERF_FEATURE_BUILD_ID, &rest))
		return;
	while (span_read(rest, &record, sizeof(record)) && record.header.size) {
		struct build_id id = { .size = MIN(record.size, PERF_BUILD_ID_MAX) };

		memcpy(id.bytes, record.id, id.size);
		cache_budget_use(budget, id);
		rest = span_from(rest, record.header.size);
	}
}

char *earlier_read(const char *path, struct cache_budget *budget)
{
	struct perf_contents contents = { 0 };
	char *trigger = NULL;
	struct stat status;

	if (lstat(path, &status) || status.st_uid != geteuid() ||
	    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return NULL;
	if (!perf_contents_open(&contents, path) && contents.writer_version && contents.nr_snapshots)
		trigger = xstrdup(contents.snapshots[0].strings);
	if (trigger && budget)
		use_build_ids(&contents, budget);
	perf_contents_free(&contents);
	return trigger;
}

/* @hex is a build ID with a slash after two digits. */
static struct build_id parse_id(const char *hex)
{
	struct build_id id = { 0 };

	for (; id.size < PERF_BUILD_ID_MAX && hex[0] && hex[1]; hex += 2 + (hex[2] == '/'))
		id.bytes[id.size++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return id;
}

/*
 * @path names a copy by way of its symbolic link under .build-id. If that link leads out of @cache,
 * the file is not ours, and is not counted.
 */
static void count_copy(const char *cache, const char *path, struct cache_budget *budget)
{
	char *file = realpath(path, NULL), *link = xstrndup(path, strrchr(path, '/') - path);
	struct stat status;

	if (file && !strncmp(file, cache, strlen(cache)) && file[strlen(cache)] == '/' &&
	    !stat(file, &status) && S_ISREG(status.st_mode))
		cache_budget_add(budget, parse_id(strrchr(link, '/') - 2), status.st_size, file, link);
	free(file);
	free(link);
}

void earlier_count_cache(const char *output, struct cache_budget *budget)
{
	char *beside = cache_directory_beside(output), *cache = realpath(beside, NULL);
	struct stat status;
	glob_t found = { 0 };

	if (cache && !lstat(beside, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid())
		found = find(cache, "/.build-id/\?\?/*/{" CACHED_BINARY "," CACHED_DEBUG "," CACHED_VDSO "}");
	for (size_t i = 0; i < found.gl_pathc; i++)
		count_copy(cache, found.gl_pathv[i], budget);
	globfree(&found);
	free(cache);
	free(beside);
}

/*
 * Returns the total size of the files that --on-snapshot made for the snapshot at @path, and with
 * @removes deletes them. It follows no link, and stays on one file system.
 */
static uint64_t walk_outputs(const char *path, bool removes)
{
	glob_t found = find(path, HOOK_SUFFIX);
	FTS *walk = found.gl_pathc ? fts_open(found.gl_pathv, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) :
				     NULL;
	uint64_t size = 0;

	for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
		size += entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0;
		if (removes && entry->fts_info != FTS_D && remove(entry->fts_path) && errno != ENOENT)
			warning("cannot remove %s: %m", entry->fts_path);
	}
	if (walk)
		fts_close(walk);
	globfree(&found);
	return size;
}

uint64_t hook_outputs_size(const char *path)
{
	return walk_outputs(path, false);
}

void hook_outputs_remove(const char *path)
{
	walk_outputs(path, true);
}
