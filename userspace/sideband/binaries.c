// SPDX-License-Identifier: GPL-2.0
#include "sideband/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"

struct entry {
	char *path;
	struct build_id id;
	int fd;			/* -1 if the cache has the file, or it was not found */
	bool cached, wanted;
	bool queued;		/* the cache may be using @path and @fd */
	struct stat status;	/* of the file that @id was read from, if any */
};

struct binaries {
	struct cache *cache;	/* or NULL */
	struct entry entries[MAX_BINARIES];
	size_t nr_added;
};

#define for_each_entry(entry, binaries)                                                       \
	for (struct entry *entry = (binaries)->entries;                                       \
	     entry < (binaries)->entries + MIN((binaries)->nr_added, MAX_BINARIES); (entry)++)

struct binaries *binaries_new(struct cache *cache)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	binaries->cache = cache;
	return binaries;
}

static void close_entry(struct entry *entry)
{
	if (entry->fd >= 0)
		close(entry->fd);
	entry->fd = -1;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	if (binaries->cache)
		cache_wait(binaries->cache);
	for_each_entry(entry, binaries) {
		close_entry(entry);
		free(entry->path);
	}
	free(binaries);
}

static struct perf_record_mmap2 *file_map(struct perf_event_header *record)
{
	struct perf_record_mmap2 *map = (void *)record;

	return record->type == PERF_RECORD_MMAP2 && map->filename[0] == '/' &&
	       map->filename[1] != '/' ? map : NULL;
}

/* The paths at which the file of @map may be found. Returns false after the last. */
static bool candidate(const struct perf_record_mmap2 *map, int n, char *path, size_t size)
{
	switch (n) {
	case 0:
		return snprintf(path, size, "/proc/%u/root%s", map->tid, map->filename);
	case 1:
		return snprintf(path, size, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->tid,
				map->start, map->start + map->len);
	case 2:
		return snprintf(path, size, "/proc/%u/exe", map->tid);
	case 3:
		return snprintf(path, size, "%s", map->filename);
	default:
		return false;
	}
}

static int open_mapped(const struct perf_record_mmap2 *map, struct stat *status)
{
	struct build_id id = build_id_of_map(map);
	char path[2 * PATH_MAX];

	for (int n = 0; candidate(map, n, path, sizeof(path)); n++) {
		int fd;

		if (stat(path, status) || !S_ISREG(status->st_mode))
			continue;
		/* Under overlayfs a mapping may show another inode than its file does. */
		if (!id.size && n > 1 && status->st_ino != map->ino)
			continue;
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0)
			continue;
		if (!id.size || build_id_equal(id, build_id_of_file(fd)))
			return fd;
		close(fd);
	}
	return -1;
}

/* A file that could not be copied stays open, for the next trace that wants it. */
static void set_cached(struct entry *entry, bool cached)
{
	entry->cached = cached;
	if (cached)
		close_entry(entry);
}

static void finish_queued(struct binaries *binaries)
{
	cache_wait(binaries->cache);
	for_each_entry(entry, binaries) {
		if (entry->queued)
			set_cached(entry, cache_has(binaries->cache, entry->id));
		entry->queued = false;
	}
}

static void save(struct binaries *binaries, struct entry *entry, bool wait)
{
	bool wanted = entry->wanted;

	entry->wanted = false;
	if (!wanted || entry->cached || !binaries->cache)
		return;
	entry->queued = !wait;
	if (wait)
		set_cached(entry, cache_copy(binaries->cache, entry->path, entry->id, entry->fd));
	else
		cache_queue(binaries->cache, entry->path, entry->id, entry->fd);
}

static struct entry *find_entry(struct binaries *binaries, struct build_id id)
{
	for_each_entry(entry, binaries)
		if (build_id_equal(entry->id, id))
			return entry;
	return NULL;
}

static struct entry *add_entry(struct binaries *binaries, const char *path, struct build_id id)
{
	struct entry *entry = &binaries->entries[binaries->nr_added++ % MAX_BINARIES];

	if (entry->queued)
		finish_queued(binaries);
	if (entry->path) {
		save(binaries, entry, true);
		close_entry(entry);
		free(entry->path);
	}
	*entry = (struct entry){ .path = xstrdup(path), .id = id, .fd = -1,
				 .cached = binaries->cache && cache_has(binaries->cache, id) };
	return entry;
}

/* Returns NULL if @map has no build ID. */
static struct entry *hold(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct build_id id = build_id_of_map(map);
	struct entry *entry;
	struct stat status;

	if (!id.size)
		return NULL;
	entry = find_entry(binaries, id) ?: add_entry(binaries, map->filename, id);
	if (!entry->cached && entry->fd < 0)
		entry->fd = open_mapped(map, &status);
	return entry;
}

/* The kernel leaves the ID out if its page is not in memory, and /proc never has it. */
static void identify(struct binaries *binaries, struct perf_record_mmap2 *map)
{
	struct build_id id = { 0 };
	struct entry *known;
	struct stat status;
	int fd = open_mapped(map, &status);

	if (fd < 0)
		return;
	for_each_entry(entry, binaries)
		if (entry->status.st_ino == status.st_ino &&
		    entry->status.st_dev == status.st_dev &&
		    !memcmp(&entry->status.st_ctim, &status.st_ctim, sizeof(status.st_ctim)))
			id = entry->id;
	if (!id.size)
		id = build_id_of_file(fd);
	if (id.size) {
		map->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map->build_id_size = id.size;
		memset(map->reserved, 0, sizeof(map->reserved));
		memcpy(map->build_id, id.bytes, sizeof(id.bytes));
		known = find_entry(binaries, id) ?: add_entry(binaries, map->filename, id);
		known->status = status;
		if (!known->cached && known->fd < 0) {
			known->fd = fd;
			return;
		}
	}
	close(fd);
}

void binaries_note(struct binaries *binaries, struct records *records)
{
	for_each_record(record, records) {
		struct perf_record_mmap2 *map = file_map(record);

		if (map && !hold(binaries, map))
			identify(binaries, map);
	}
}

/* In a long capture a copy may be removed, by the budget or by someone who cleans up. */
static void want(struct binaries *binaries, struct entry *entry, const struct perf_record_mmap2 *map)
{
	if (!entry->wanted && entry->cached) {
		cache_budget_use(cache_budget(binaries->cache), entry->id);
		entry->cached = cache_has(binaries->cache, entry->id);
		hold(binaries, map);
	}
	entry->wanted = true;
}

void binaries_want(struct binaries *binaries, const struct records *records,
		   struct records *build_ids)
{
	for_each_record(record, records) {
		const struct perf_record_mmap2 *map = file_map(record);
		struct entry *entry = map ? hold(binaries, map) : NULL;

		if (entry) {
			want(binaries, entry, map);
			build_id_list(build_ids, map->filename, entry->id);
		}
	}
}

void binaries_save(struct binaries *binaries, bool wait)
{
	if (!binaries->cache || (!wait && cache_is_busy(binaries->cache)))
		return;
	finish_queued(binaries);
	for_each_entry(entry, binaries)
		save(binaries, entry, wait);
	cache_start(binaries->cache);
}

void binaries_save_vdso(struct binaries *binaries, struct records *build_ids)
{
	struct build_id id;

	if (binaries->cache && cache_add_vdso(binaries->cache, &id))
		build_id_list(build_ids, VDSO, id);
}

int binaries_open(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct entry *entry = hold(binaries, map);
	struct stat status;
	int fd = -1;

	if (entry)
		fd = entry->cached ? cache_open(binaries->cache, entry->id) :
				     fcntl(entry->fd, F_DUPFD_CLOEXEC, 0);
	return fd >= 0 ? fd : open_mapped(map, &status);
}
