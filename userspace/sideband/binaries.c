// SPDX-License-Identifier: GPL-2.0
#include "sideband/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "sideband/elf_copy.h"
#include "util/array.h"
#include "util/door.h"

#define ROOT_SIZE 32

/* One file. Copies of a build, as in several containers, are separate entries with the same ID. */
struct entry {
	struct original file;
	bool cached, wanted;
	bool queued;		/* the cache may be using @file */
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

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	if (binaries->cache)
		cache_wait(binaries->cache);
	for_each_entry(entry, binaries) {
		original_close(&entry->file);
		free(entry->file.path);
	}
	free(binaries);
}

static struct perf_record_mmap2 *file_map(struct perf_event_header *record)
{
	struct perf_record_mmap2 *map = (void *)record;

	return record->type == PERF_RECORD_MMAP2 && map->filename[0] == '/' &&
	       map->filename[1] != '/' ? map : NULL;
}

static struct entry *entry_of_id(struct binaries *binaries, struct build_id id)
{
	for_each_entry(entry, binaries)
		if (build_id_equal(entry->file.id, id))
			return entry;
	return NULL;
}

static struct entry *open_entry_of_id(struct binaries *binaries, struct build_id id)
{
	for_each_entry(entry, binaries)
		if (entry->file.fd >= 0 && build_id_equal(entry->file.id, id))
			return entry;
	return NULL;
}

static struct entry *entry_of_file(struct binaries *binaries, const struct stat *status)
{
	for_each_entry(entry, binaries) {
		const struct stat *known = &entry->file.status;

		if (known->st_ino == status->st_ino && known->st_dev == status->st_dev &&
		    !memcmp(&known->st_ctim, &status->st_ctim, sizeof(known->st_ctim)))
			return entry;
	}
	return NULL;
}

/*
 * The ways to open the file of a mapping, surest first. Once its process has ended, only
 * IN_OUR_ROOT is left.
 */
enum way { BY_MAPPING, BY_NAME, AS_EXECUTABLE, IN_OUR_ROOT, NR_WAYS };

static int open_by(enum way way, const struct perf_record_mmap2 *map, const char *root)
{
	if (way == BY_MAPPING)
		return door_open_link("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->tid, map->start,
				      map->start + map->len);
	if (way == AS_EXECUTABLE)
		return door_open_link("/proc/%u/exe", map->tid);
	return door_open(way == BY_NAME ? root : "/", map->filename, DOOR_BINARY);
}

/* Fills in the status and the IDs of @file, which is open, and tells whether @map maps it. */
static bool is_mapped(struct binaries *binaries, struct original *file,
		      const struct perf_record_mmap2 *map, enum way way)
{
	struct build_id id = build_id_of_map(map);
	const struct entry *known;

	if (fstat(file->fd, &file->status))
		return false;
	known = entry_of_file(binaries, &file->status);
	file->own_id = known ? known->file.own_id : build_id_of_file(file->fd);
	file->id = known ? known->file.id : original_unique_id(&file->status);
	if (id.size)
		return build_id_equal(id, file->own_id) || build_id_equal(id, file->id);
	/* Under overlayfs a mapping may show another inode than its file does. */
	return way <= BY_NAME || file->status.st_ino == map->ino;
}

/* Opens the file that @map maps. @root gets the root under which to look for its debug files. */
static bool open_mapped(struct binaries *binaries, const struct perf_record_mmap2 *map,
			struct original *file, char root[ROOT_SIZE])
{
	/* GCC 10 warns of missing fields if the last initializer is a compound literal. */
	*file = (struct original){ .debug = NO_DEBUG_FILES, .fd = -1 };
	snprintf(root, ROOT_SIZE, "/proc/%u/root", map->tid);
	for (enum way way = 0; way < NR_WAYS; way++) {
		file->fd = open_by(way, map, root);
		if (file->fd >= 0 && is_mapped(binaries, file, map, way)) {
			if (way == IN_OUR_ROOT)
				*root = '\0';
			return true;
		}
		original_close(file);
	}
	return false;
}

/* A file that could not be copied stays open, for the next trace that wants it. */
static void check_cached(struct binaries *binaries, struct entry *entry)
{
	entry->cached = binaries->cache && cache_has_all_of(binaries->cache, &entry->file);
	if (entry->cached)
		original_close(&entry->file);
}

static void finish_queued(struct binaries *binaries)
{
	cache_wait(binaries->cache);
	for_each_entry(entry, binaries) {
		if (entry->queued)
			check_cached(binaries, entry);
		entry->queued = false;
	}
}

static void queue(struct binaries *binaries, struct entry *entry)
{
	/* A closed entry has nothing to add to an open one of the same build. */
	entry->queued = entry->wanted && !entry->cached &&
			(entry->file.fd >= 0 || !open_entry_of_id(binaries, entry->file.id));
	entry->wanted = false;
	if (entry->queued)
		cache_queue(binaries->cache, &entry->file);
}

/* Returns an entry with no file. Once there are MAX_BINARIES, it replaces the oldest. */
static struct entry *add_entry(struct binaries *binaries, const char *path, struct build_id id)
{
	struct entry *entry = &binaries->entries[binaries->nr_added++ % MAX_BINARIES];

	if (binaries->cache && (entry->queued || (entry->wanted && !entry->cached))) {
		finish_queued(binaries);
		queue(binaries, entry);
		cache_start(binaries->cache, false);
	}
	if (entry->file.path)
		original_close(&entry->file);
	free(entry->file.path);
	*entry = (struct entry){ .file = { .path = xstrdup(path), .fd = -1, .debug = NO_DEBUG_FILES,
					   .id = id, .own_id = id } };
	return entry;
}

static bool has_rival(struct binaries *binaries, const struct original *file)
{
	const struct entry *holder = open_entry_of_id(binaries, file->id);

	if (holder)
		return !original_is_intact(&holder->file) || !elf_same_code(holder->file.fd, file->fd);
	return cache_has_rival(binaries->cache, file);
}

/* An ID must stand for one build's code, or a trace would be decoded against another's. */
static void choose_id(struct binaries *binaries, struct original *file)
{
	file->id = file->own_id;
	/*
	 * Only a copy can be given another ID. With no cache, perf would find that the file's
	 * differs.
	 */
	if (!binaries->cache || (file->id.size && !has_rival(binaries, file)))
		return;
	file->id = original_unique_id(&file->status);
	/* The unique ID can be predicted, so a target could have linked another program with it. */
	while (has_rival(binaries, file))
		file->id.bytes[random() % file->id.size] = random();
}

/* Generated code, too, can be mapped from a file. */
static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

/* Returns NULL if there is no ID to know the file by. */
static struct entry *entry_for_new(struct binaries *binaries, struct original *file, const char *path)
{
	struct entry *entry;

	if (!is_elf(file->fd))
		return NULL;
	choose_id(binaries, file);
	if (!file->id.size)
		return NULL;
	/* The build may have been heard of before, from a process that had ended. */
	entry = entry_of_id(binaries, file->id);
	if (!entry || entry->file.status.st_size)
		return add_entry(binaries, path, file->id);
	entry->cached = false;
	return entry;
}

/* Returns the entry of the file that @map maps, or NULL if that is not found. */
static struct entry *hold(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct original file;
	char root[ROOT_SIZE];
	struct entry *entry;

	if (!open_mapped(binaries, map, &file, root))
		return NULL;
	entry = entry_of_file(binaries, &file.status);
	if (!entry)
		entry = entry_for_new(binaries, &file, map->filename);
	if (!entry || entry->cached || entry->file.fd >= 0) {
		original_close(&file);
		return entry;
	}
	if (entry->queued)
		finish_queued(binaries);
	if (binaries->cache)
		file.debug = debug_files_find(file.fd, root, map->filename);
	file.path = entry->file.path;
	entry->file = file;
	check_cached(binaries, entry);
	return entry;
}

/* The file of @map is gone. Assume that it is the last one that had the same name and own ID. */
static struct build_id id_of_lost(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct build_id own_id = build_id_of_map(map), id = own_id;

	for_each_entry(entry, binaries)
		if (own_id.size && build_id_equal(entry->file.own_id, own_id) &&
		    !strcmp(entry->file.path, map->filename))
			id = entry->file.id;
	return id;
}

/* A record may come with no ID: the kernel omits one that is not in memory, and /proc has none. */
void binaries_note(struct binaries *binaries, struct records *records)
{
	for_each_record(record, records) {
		struct perf_record_mmap2 *map = file_map(record);
		const struct entry *entry;
		struct build_id id;

		if (!map)
			continue;
		entry = hold(binaries, map);
		id = entry ? entry->file.id : id_of_lost(binaries, map);
		if (!id.size)
			continue;
		map->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map->build_id_size = id.size;
		memset(map->reserved, 0, sizeof(map->reserved));
		memcpy(map->build_id, id.bytes, sizeof(id.bytes));
	}
}

/* In a long capture a copy may be removed, by the budget or by someone who cleans up. */
static void want(struct binaries *binaries, const struct perf_record_mmap2 *map, struct build_id id)
{
	struct entry *first = entry_of_id(binaries, id);
	bool is_kept;

	if (!binaries->cache)
		return;
	cache_budget_use(cache_budget(binaries->cache), id);
	is_kept = (first && first->wanted) || cache_has(binaries->cache, id);
	for_each_entry(entry, binaries)
		if (!is_kept && build_id_equal(entry->file.id, id))
			entry->cached = false;
	if (!is_kept && !open_entry_of_id(binaries, id))
		hold(binaries, map);
	if (!is_kept && !entry_of_id(binaries, id))
		add_entry(binaries, map->filename, id);
	for_each_entry(entry, binaries)
		if (build_id_equal(entry->file.id, id))
			entry->wanted = true;
}

void binaries_want(struct binaries *binaries, const struct records *records,
		   struct records *build_ids)
{
	for_each_record(record, records) {
		const struct perf_record_mmap2 *map = file_map(record);
		struct build_id id = map ? build_id_of_map(map) : (struct build_id){ 0 };

		if (id.size) {
			want(binaries, map, id);
			build_id_list(build_ids, map->filename, id);
		}
	}
}

void binaries_save(struct binaries *binaries, bool wait)
{
	if (!binaries->cache || (!wait && cache_is_busy(binaries->cache)))
		return;
	finish_queued(binaries);
	for_each_entry(entry, binaries)
		queue(binaries, entry);
	cache_start(binaries->cache, !wait);
	if (wait)
		finish_queued(binaries);
}

void binaries_save_vdso(struct binaries *binaries, struct records *build_ids)
{
	struct build_id id;

	if (binaries->cache && cache_add_vdso(binaries->cache, &id))
		build_id_list(build_ids, VDSO, id);
}

int binaries_open(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	const struct entry *entry = open_entry_of_id(binaries, build_id_of_map(map));
	struct original file;
	char root[ROOT_SIZE];

	if (entry)
		return fcntl(entry->file.fd, F_DUPFD_CLOEXEC, 0);
	/* Debug files are found by the file's own ID, which a copy may not have. */
	if (open_mapped(binaries, map, &file, root))
		return file.fd;
	return binaries->cache ? cache_open(binaries->cache, build_id_of_map(map)) : -1;
}
