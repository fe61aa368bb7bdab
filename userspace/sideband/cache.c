// SPDX-License-Identifier: GPL-2.0
/* Files are copied and not linked to their originals, since cp(1) would overwrite those. */
#include "sideband/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/user.h>
#include <unistd.h>

#include "sideband/cache_directory.h"
#include "sideband/elf_copy.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"
#include "util/outfile.h"

/* One file to store. Its contents are those of @fd, or else @size bytes at @image. */
struct job {
	const char *path, *name;
	struct build_id id;
	int fd;
	const void *image;
	uint64_t size;
	mode_t mode;
	const struct original *original;	/* whose binary or separate debug file it is, or NULL */
};

struct cache {
	char *directories[3];	/* ends with NULL */
	struct cache_budget *budget;
	const struct original **queue;	/* belongs to @thread while @busy */
	size_t nr_queued;
	pthread_t thread;
	bool busy;
	atomic_bool told_of_failure, told_of_missing, told_of_limit, told_of_beside;
};

#define for_each_directory(directory, cache) \
	for (char *const *next_ = (cache)->directories, *directory; (directory = *next_); next_++)

char *cache_default_directory(void)
{
	const char *directory = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (directory && *directory)
		return xstrdup(directory);
	return home && *home ? xasprintf("%s/.debug", home) : NULL;
}

bool cache_has(const struct cache *cache, struct build_id id)
{
	for_each_directory(directory, cache)
		if (!cache_directory_has(directory, id, CACHED_BINARY))
			return false;
	return true;
}

int cache_open(const struct cache *cache, struct build_id id)
{
	return cache_directory_open(cache->directories[0], id, CACHED_BINARY);
}

/*
 * Opens the dwz file that the ELF file @user refers to. Several binaries share a dwz file, so it
 * is kept under its own ID.
 */
static int open_shared(const char *directory, int user)
{
	Elf *elf = elf_begin(user, ELF_C_READ, NULL);
	struct build_id id = { 0 };
	struct shared_link link;

	if (debug_shared_link(elf, &link) && link.id_size <= sizeof(id.bytes)) {
		id.size = link.id_size;
		memcpy(id.bytes, link.id, id.size);
	}
	elf_end(elf);
	return id.size ? cache_directory_open(directory, id, CACHED_DEBUG) : -1;
}

int cache_open_binary(const struct cache *cache, struct build_id id, const char *path,
		      struct binary **binary)
{
	const char *directory = cache->directories[0];
	int fd = cache_open(cache, id), err;
	struct debug_files files = NO_DEBUG_FILES;

	if (fd < 0)
		return fail(-fd, "%s has no copy of %s", directory, path);
	err = binary_open(fd, NULL, path, binary);
	if (err)
		return err;
	if (debug_level_of(fd) != DEBUG_DWARF)
		files.separate = cache_directory_open(directory, id, CACHED_DEBUG);
	files.shared = open_shared(directory, files.separate >= 0 ? files.separate : fd);
	/* Debug files that the cache lacks are searched for, as they may be installed by now. */
	if (files.separate >= 0 || files.shared >= 0)
		binary_set_debug_files(*binary, files);
	return 0;
}

/*
 * A copy's mtime tells which file it was made from, so that a later capture of the same file need
 * not read both. The seconds are those of the original's ctime, which its owner cannot set.
 */
static struct timespec origin_stamp(const struct stat *original)
{
	struct build_id unique = original_unique_id(original);

	return (struct timespec){ original->st_ctim.tv_sec,
				  xcrc32(unique.bytes, unique.size, 0) % NS_PER_SECOND };
}

static bool has_rival(const char *directory, const struct original *original)
{
	int copy = cache_directory_open(directory, original->id, CACHED_BINARY);
	struct timespec stamp = origin_stamp(&original->status);
	struct stat status;
	bool same;

	if (copy < 0)
		return false;
	same = (!fstat(copy, &status) && !memcmp(&status.st_mtim, &stamp, sizeof(stamp))) ||
	       elf_same_code(original->fd, copy);
	close(copy);
	return !same;
}

bool cache_has_rival(const struct cache *cache, const struct original *original)
{
	for_each_directory(directory, cache)
		if (has_rival(directory, original))
			return true;
	return false;
}

/* Whether @directory has the file of @job, with no fewer symbols. */
static bool has_as_good(const char *directory, const struct job *job)
{
	int copy = cache_directory_open(directory, job->id, job->name);
	bool as_good;

	if (copy < 0)
		return false;
	as_good = job->fd < 0 || debug_level_of(copy) >= debug_level_of(job->fd);
	close(copy);
	return as_good;
}

static struct job file_job(const struct original *original, const char *name, int fd)
{
	struct stat status = { 0 };

	if (fd >= 0)
		fstat(fd, &status);
	return (struct job){ .path = original->path, .name = name, .id = original->id, .fd = fd,
			     .size = status.st_size, .mode = status.st_mode & 0644,
			     .original = original };
}

enum { JOB_BINARY, JOB_SEPARATE, JOB_SHARED, NR_JOBS };

/* Returns false if @original has no such file. */
static bool job_of(const struct original *original, int which, struct job *job)
{
	if (which == JOB_BINARY) {
		*job = file_job(original, CACHED_BINARY, original->fd);
		return true;
	}
	*job = file_job(original, CACHED_DEBUG, which == JOB_SEPARATE ? original->debug.separate :
									original->debug.shared);
	if (which == JOB_SHARED && job->fd >= 0) {
		job->id = build_id_of_file(job->fd);
		job->original = NULL;
	}
	return job->fd >= 0 && job->id.size;
}

bool cache_has_all_of(const struct cache *cache, const struct original *original)
{
	struct job job;

	for_each_directory(directory, cache)
		for (int which = 0; which < NR_JOBS; which++)
			if (job_of(original, which, &job) && !has_as_good(directory, &job))
				return false;
	return true;
}

static int write_contents(const struct job *job, int out)
{
	const struct original *original = job->original;
	struct timespec times[2];
	int err = 0;

	if (fchmod(out, job->mode))
		return -errno;
	if (job->image)
		return write_fully(out, job->image, job->size);
	/* Copy only the size that the budget has allowed, even if the file grows. */
	for (off_t offset = 0; (uint64_t)offset < job->size;) {
		ssize_t done = sendfile(out, job->fd, &offset, job->size - offset);

		if (done <= 0)
			return done ? -errno : -ESTALE;
	}
	if (!original)
		return 0;
	if (!original_is_intact(original))
		return -ESTALE;
	if (!build_id_equal(original->id, original->own_id))
		err = elf_set_build_id(out, original->id);
	times[0] = times[1] = origin_stamp(&original->status);
	futimens(out, times);
	return err;
}

static int write_file(const struct job *job, const char *file)
{
	char *partial = xasprintf("%s.XXXXXX", file);
	int out = mkostemp(partial, O_CLOEXEC), err = out < 0 ? -errno : write_contents(job, out);

	if (out >= 0 && (close(out) || (!err && rename(partial, file))))
		err = -errno;
	if (out >= 0 && err)
		unlink(partial);
	free(partial);
	return err;
}

/* A hard link to the copy in the main directory takes no room and no time. */
static bool share_copy(const struct cache *cache, const struct job *job, const char *file)
{
	char *copy = cache_directory_place(cache->directories[0], job->id, job->name);
	bool shared = has_as_good(cache->directories[0], job) && !link(copy, file);

	free(copy);
	return shared;
}

/* A copy beside the snapshots is only a convenience, so it may take half the free space at most. */
static bool leaves_room(const char *directory, uint64_t size)
{
	struct statvfs disk;

	return statvfs(directory, &disk) || size <= disk.f_bavail * disk.f_frsize / 2;
}

/* Returns 0 or -errno: -ESTALE if the contents are gone, and -E2BIG if the budget has no room. */
static int store(struct cache *cache, const char *directory, const struct job *job)
{
	char *file = cache_directory_place(directory, job->id, job->name);
	char *link = cache_directory_link(directory, job->id);
	int err = cache_directory_prepare(directory, job->id);
	uint64_t size = 0;

	if (!err && !share_copy(cache, job, file)) {
		size = job->size;
		if (!job->image && job->fd < 0)
			err = -ESTALE;
		else if (directory != cache->directories[0] && !leaves_room(directory, size))
			err = -ENOSPC;
		else if (!cache_budget_make_room(cache->budget, size))
			err = -E2BIG;
		else	/* Making room may have removed the directories. */
			err = cache_directory_prepare(directory, job->id);
		if (!err)
			err = write_file(job, file);
	}
	if (!err)
		err = cache_directory_publish(directory, job->id);
	if (!err)
		cache_budget_add(cache->budget, job->id, size, file, link);
	*strrchr(file, '/') = '\0';
	if (err)
		rmdir(file);
	free(file);
	free(link);
	return err;
}

static void explain(struct cache *cache, const char *directory, const struct job *job, int err)
{
	const char *part = strcmp(job->name, CACHED_DEBUG) ? "" : "the debug file of ";

	if (directory != cache->directories[0] && err != -ENOTUNIQ) {
		if (err != -ESTALE && !atomic_exchange(&cache->told_of_beside, true))
			warning("cannot copy %s%s into %s: %s; to decode elsewhere, take %s along", part,
				job->path, directory, err == -E2BIG ? "it is past --max-cache" :
				strerror(-err), cache->directories[0]);
	} else if (err == -E2BIG) {
		if (!atomic_exchange(&cache->told_of_limit, true))
			warning("%s%s, of %s, is not copied into the build-ID cache, so the trace "
				"needs it to stay as it is; raise --max-cache", part, job->path,
				SIZE_TEXT(job->size));
	} else if (err == -ESTALE) {
		if (!atomic_exchange(&cache->told_of_missing, true))
			warning("%s%s was gone or unreadable before it could be copied; to decode its "
				"code, run 'perf buildid-cache --add' on the same build", part, job->path);
	} else if (err == -ENOTUNIQ) {
		warning("another capture has just put another build of %s into %s under the same "
			"build ID, so this trace decodes wrongly; capture it again", job->path, directory);
	} else if (!atomic_exchange(&cache->told_of_failure, true)) {
		warning("cannot copy %s%s into the build-ID cache %s: %s; the trace decodes only "
			"while the binaries stay as they are. Set PERF_BUILDID_DIR, or use -N",
			part, job->path, directory, strerror(-err));
	}
}

/*
 * Storing a debug file points the build's link at our own directory, away from any that perf
 * made. So the binary must be in our directory too.
 */
static int store_binary_for(struct cache *cache, const char *directory, const struct original *original)
{
	struct job binary = file_job(original, CACHED_BINARY, original->fd);
	char *file = cache_directory_place(directory, original->id, CACHED_BINARY);
	int err = access(file, F_OK) ? store(cache, directory, &binary) : 0;

	free(file);
	return err;
}

static int run_job_in(struct cache *cache, const char *directory, const struct job *job)
{
	const struct original *original = job->original;
	int err = 0;

	if (original && original->fd >= 0 && has_rival(directory, original))
		return original_is_intact(original) ? -ENOTUNIQ : -ESTALE;
	if (has_as_good(directory, job))
		return 0;
	if (original && job->fd != original->fd)
		err = store_binary_for(cache, directory, original);
	return err ? err : store(cache, directory, job);
}

static bool run_job(struct cache *cache, const struct job *job)
{
	bool stored = true;

	cache_budget_use(cache->budget, job->id);
	for_each_directory(directory, cache) {
		int err = run_job_in(cache, directory, job);

		if (err)
			explain(cache, directory, job, err);
		stored &= !err;
	}
	return stored;
}

bool cache_add_image(struct cache *cache, const char *path, struct build_id id,
		     const struct records *image)
{
	/* It is a process's memory, and so no other user's to read. */
	return run_job(cache, &(struct job){ .path = path, .name = CACHED_BINARY, .id = id, .fd = -1,
					     .image = image->buf, .size = image->len, .mode = 0600 });
}

bool cache_has_vdso(const struct cache *cache, struct build_id id)
{
	return cache_directory_has(cache->directories[0], id, CACHED_VDSO);
}

bool cache_add_vdso(struct cache *cache, struct build_id *id)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct job job = { .path = VDSO, .name = CACHED_VDSO, .fd = -1, .image = header, .mode = 0644 };

	if (!header)
		return false;
	job.size = roundup(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize,
			   PAGE_SIZE);
	*id = job.id = build_id_of_image(header, job.size);
	return id->size && run_job(cache, &job);
}

void cache_queue(struct cache *cache, const struct original *original)
{
	*ARRAY_APPEND(cache->queue, cache->nr_queued) = original;
}

/* All the binaries come first, so that a large debug file does not take the room of one. */
static void *run_queue(void *argument)
{
	struct cache *cache = argument;
	struct job job;

	for (int which = 0; which < NR_JOBS; which++)
		for (size_t i = 0; i < cache->nr_queued; i++)
			if (job_of(cache->queue[i], which, &job))
				run_job(cache, &job);
	free(cache->queue);
	cache->queue = NULL;
	cache->nr_queued = 0;
	return NULL;
}

void cache_start(struct cache *cache, bool in_background)
{
	cache->busy = in_background && cache->nr_queued &&
		      !pthread_create(&cache->thread, NULL, run_queue, cache);
	if (!cache->busy)
		run_queue(cache);
}

bool cache_is_busy(struct cache *cache)
{
	cache->busy = cache->busy && pthread_tryjoin_np(cache->thread, NULL);
	return cache->busy;
}

void cache_wait(struct cache *cache)
{
	if (cache->busy)
		pthread_join(cache->thread, NULL);
	cache->busy = false;
}

struct cache *cache_new(const char *directory, uint64_t max_size)
{
	struct cache *cache = xcalloc(1, sizeof(*cache));

	cache->directories[0] = xstrdup(directory);
	cache->budget = cache_budget_new(max_size);
	return cache;
}

void cache_also_beside(struct cache *cache, const char *output)
{
	char *directory = cache_directory_beside(output);
	struct stat status, usual;

	mkdir(directory, 0700);
	if (!stat(cache->directories[0], &usual) && !stat(directory, &status) &&
	    status.st_dev == usual.st_dev && status.st_ino == usual.st_ino) {
		free(directory);
	} else if (lstat(directory, &status) || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
		/* In /tmp, another user may have made it and filled it with links. */
		warning("%s is no directory of this user's, so the binaries are kept only in %s",
			directory, cache->directories[0]);
		free(directory);
	} else {
		cache->directories[1] = directory;
	}
}

struct cache_budget *cache_budget(const struct cache *cache)
{
	return cache->budget;
}

void cache_free(struct cache *cache)
{
	if (!cache)
		return;
	cache_wait(cache);
	cache_budget_free(cache->budget);
	for_each_directory(directory, cache)
		free(directory);
	free(cache);
}
