// SPDX-License-Identifier: GPL-2.0
/*
 * In perf's cache a file is PATH/ID/elf, the vDSO is [vdso]/ID/vdso, and a link
 * .build-id/ID, with a slash after two digits, leads to their directory. Files
 * are copied and not linked, since cp(1) would overwrite a link's contents.
 */
#include "capture/binaries.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"

#define VDSO "[vdso]"

struct build_id {
	uint8_t size;
	uint8_t bytes[PERF_BUILD_ID_MAX];
};

struct entry {
	char *path;
	struct build_id id;
	int fd;			/* -1 if the cache has the file, or it was not found */
	bool cached, wanted;
	struct stat status;	/* of the file that @id was read from, if any */
};

struct binaries {
	char *cache;
	struct entry entries[MAX_BINARIES];
	size_t nr_added;
	bool told_of_cache, told_of_missing;
};

#define for_each_entry(entry, binaries)                                                       \
	for (struct entry *entry = (binaries)->entries;                                       \
	     entry < (binaries)->entries + MIN((binaries)->nr_added, MAX_BINARIES); (entry)++)

char *binaries_default_cache(void)
{
	const char *directory = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (directory && *directory)
		return xstrdup(directory);
	return home && *home ? xasprintf("%s/.debug", home) : NULL;
}

struct binaries *binaries_new(const char *cache)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	elf_version(EV_CURRENT);
	binaries->cache = cache ? xstrdup(cache) : NULL;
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
	for_each_entry(entry, binaries) {
		close_entry(entry);
		free(entry->path);
	}
	free(binaries->cache);
	free(binaries);
}

/* Ends @elf. */
static struct build_id id_of_elf(Elf *elf)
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

static struct build_id id_of_file(int fd)
{
	return id_of_elf(elf_begin(fd, ELF_C_READ, NULL));
}

static struct build_id id_of_map(const struct perf_record_mmap2 *map)
{
	struct build_id id = { 0 };

	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		id.size = MIN(map->build_id_size, PERF_BUILD_ID_MAX);
		memcpy(id.bytes, map->build_id, id.size);
	}
	return id;
}

static bool same_id(struct build_id a, struct build_id b)
{
	return !memcmp(&a, &b, sizeof(a));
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
	struct build_id id = id_of_map(map);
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
		if (!id.size || same_id(id, id_of_file(fd)))
			return fd;
		close(fd);
	}
	return -1;
}

struct id_text {
	char text[2 * PERF_BUILD_ID_MAX + 1];
};

static struct id_text format_id(struct build_id id)
{
	struct id_text result = { "" };

	for (size_t i = 0; i < id.size; i++)
		sprintf(result.text + 2 * i, "%02x", id.bytes[i]);
	return result;
}

/* @name is "" for the link, or "/elf" or "/vdso" for the file behind it. */
static char *cache_link(const struct binaries *binaries, struct build_id id, const char *name)
{
	struct id_text hex = format_id(id);

	return xasprintf("%s/.build-id/%.2s/%s%s", binaries->cache, hex.text, hex.text + 2, name);
}

static bool in_cache(const struct binaries *binaries, struct build_id id, const char *name)
{
	char *path = binaries->cache ? cache_link(binaries, id, name) : NULL;
	bool found = path && !access(path, R_OK);

	free(path);
	return found;
}

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

static int copy_file(int in, int out)
{
	struct stat status;
	off_t offset = 0;
	ssize_t done;

	while ((done = sendfile(out, in, &offset, INT_MAX)) > 0)
		;
	return done < 0 || fstat(in, &status) || fchmod(out, status.st_mode & 0644) ? -errno : 0;
}

/* Put the file of @entry, or else @len bytes at @image, into the cache. */
static bool store(struct binaries *binaries, const struct entry *entry, const void *image,
		  size_t len)
{
	char *place = xasprintf("%s/%s", entry->path + !image, format_id(entry->id).text);
	char *file = xasprintf("%s/%s/%s", binaries->cache, place, image ? "vdso" : "elf");
	char *partial = xasprintf("%s.XXXXXX", file), *target = xasprintf("../../%s", place);
	char *link = cache_link(binaries, entry->id, "");
	int out, err;

	make_parents(file);
	make_parents(link);
	out = mkostemp(partial, O_CLOEXEC);
	if (out < 0) {
		err = -errno;
	} else {
		err = image ? write_fully(out, image, len) : copy_file(entry->fd, out);
		if (image)
			fchmod(out, 0644);
		if (close(out) || (!err && rename(partial, file)))
			err = -errno;
		if (err)
			unlink(partial);
	}
	if (!err && ((unlink(link) && errno != ENOENT) || symlink(target, link)) && errno != EEXIST)
		err = -errno;
	if (err && !binaries->told_of_cache)
		warning("cannot copy %s into the build-ID cache %s: %s; the trace decodes only "
			"while the binaries stay as they are. Set PERF_BUILDID_DIR, or use -N",
			entry->path, binaries->cache, strerror(-err));
	binaries->told_of_cache |= err;
	free(place);
	free(file);
	free(partial);
	free(target);
	free(link);
	return !err;
}

/* Returns whether it was due. */
static bool save(struct binaries *binaries, struct entry *entry)
{
	if (!entry->wanted || entry->cached || !binaries->cache)
		return false;
	entry->wanted = false;
	if (entry->fd >= 0 && same_id(entry->id, id_of_file(entry->fd))) {
		entry->cached = store(binaries, entry, NULL, 0);
	} else if (!binaries->told_of_missing) {
		binaries->told_of_missing = true;
		warning("%s was gone or unreadable before it could be copied; to decode its code, "
			"run 'perf buildid-cache --add' on the same build", entry->path);
	}
	if (entry->cached)
		close_entry(entry);
	return true;
}

static struct entry *find_entry(struct binaries *binaries, struct build_id id)
{
	for_each_entry(entry, binaries)
		if (same_id(entry->id, id))
			return entry;
	return NULL;
}

static struct entry *add_entry(struct binaries *binaries, const char *path, struct build_id id)
{
	struct entry *entry = &binaries->entries[binaries->nr_added++ % MAX_BINARIES];

	if (entry->path) {
		save(binaries, entry);
		close_entry(entry);
		free(entry->path);
	}
	*entry = (struct entry){ .path = xstrdup(path), .id = id, .fd = -1,
				 .cached = in_cache(binaries, id, "/elf") };
	return entry;
}

/* NULL if @map has no build ID */
static struct entry *hold(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct build_id id = id_of_map(map);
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
		id = id_of_file(fd);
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

static void list(struct records *build_ids, const char *path, struct build_id id)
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

void binaries_want(struct binaries *binaries, const struct records *records,
		   struct records *build_ids)
{
	for_each_record(record, records) {
		const struct perf_record_mmap2 *map = file_map(record);
		struct entry *entry = map ? hold(binaries, map) : NULL;

		if (entry) {
			entry->wanted = true;
			list(build_ids, map->filename, entry->id);
		}
	}
}

void binaries_save(struct binaries *binaries)
{
	for_each_entry(entry, binaries)
		save(binaries, entry);
}

bool binaries_save_one(struct binaries *binaries)
{
	for_each_entry(entry, binaries)
		if (save(binaries, entry))
			return true;
	return false;
}

void binaries_save_vdso(struct binaries *binaries, struct records *build_ids)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct entry entry = { .path = VDSO };
	size_t len;

	if (!header || !binaries->cache)
		return;
	len = roundup(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, PAGE_SIZE);
	entry.id = id_of_elf(elf_memory((char *)header, len));
	if (entry.id.size &&
	    (in_cache(binaries, entry.id, "/vdso") || store(binaries, &entry, header, len)))
		list(build_ids, VDSO, entry.id);
}

int binaries_open(struct binaries *binaries, const struct perf_record_mmap2 *map)
{
	struct entry *entry = hold(binaries, map);
	struct stat status;
	char *path;
	int fd;

	if (!entry)
		return open_mapped(map, &status);
	if (!entry->cached)
		return fcntl(entry->fd, F_DUPFD_CLOEXEC, 0);
	path = cache_link(binaries, entry->id, "/elf");
	fd = open(path, O_RDONLY | O_CLOEXEC);
	free(path);
	return fd;
}
