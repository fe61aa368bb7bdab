// SPDX-License-Identifier: GPL-2.0
/*
 * perf finds a file as "elf", or the vDSO as "vdso", in the directory that the link
 * .build-id/ID leads to, with a slash after two digits. perf names that directory after the
 * file. Ours is ptcap/ID, since a target chooses the names of its files, and a memfd's can have
 * "/../" in it. Files are copied and not linked, since cp(1) would overwrite a link's contents.
 */
#include "sideband/cache.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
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
#include "util/numbers.h"
#include "util/outfile.h"

/* The contents are those of @fd, or else @len bytes at @image. */
struct job {
	const char *path;
	struct build_id id;
	int fd;
	const void *image;
	size_t len;
	mode_t mode;
};

struct cache {
	char *directory;
	struct cache_budget *budget;
	struct job *jobs;	/* belong to @thread while @busy */
	size_t nr_jobs;
	pthread_t thread;
	bool busy;
	atomic_bool told_of_failure, told_of_missing, told_of_limit;
};

char *cache_default_directory(void)
{
	const char *directory = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (directory && *directory)
		return xstrdup(directory);
	return home && *home ? xasprintf("%s/.debug", home) : NULL;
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
static char *link_path(const struct cache *cache, struct build_id id, const char *name)
{
	struct id_text hex = format_id(id);

	return xasprintf("%s/.build-id/%.2s/%s%s", cache->directory, hex.text, hex.text + 2, name);
}

static bool has(const struct cache *cache, struct build_id id, const char *name)
{
	char *path = link_path(cache, id, name);
	bool found = !access(path, R_OK);

	free(path);
	return found;
}

bool cache_has(const struct cache *cache, struct build_id id)
{
	return has(cache, id, "/elf");
}

int cache_open(const struct cache *cache, struct build_id id)
{
	char *path = link_path(cache, id, "/elf");
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(path);
	return fd;
}

static int make_parent(const char *path)
{
	char *parent = xstrndup(path, strrchr(path, '/') - path);
	int err = make_directories(parent, 0755, 0755);

	free(parent);
	return err;
}

static int write_contents(const struct job *job, int out)
{
	struct stat status;
	off_t offset = 0;
	ssize_t done;

	if (job->image)
		return fchmod(out, job->mode) ? -errno : write_fully(out, job->image, job->len);
	while ((done = sendfile(out, job->fd, &offset, INT_MAX)) > 0)
		;
	if (done < 0 || fstat(job->fd, &status) || fchmod(out, status.st_mode & 0644))
		return -errno;
	/* It may have been overwritten since it was opened. */
	return build_id_equal(job->id, build_id_of_file(out)) ? 0 : -ESTALE;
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

static uint64_t size_of(const struct job *job)
{
	struct stat status;

	return job->image || fstat(job->fd, &status) ? job->len : (uint64_t)status.st_size;
}

static int store(const struct cache *cache, const struct job *job)
{
	bool is_vdso = job->path[0] != '/';
	char *place = xasprintf("ptcap/%s", format_id(job->id).text);
	char *file = xasprintf("%s/%s/%s", cache->directory, place, is_vdso ? "vdso" : "elf");
	char *target = xasprintf("../../%s", place), *link = link_path(cache, job->id, "");
	int err = make_parent(file) ?: make_parent(link) ?: write_file(job, file);

	if (!err && ((unlink(link) && errno != ENOENT) || symlink(target, link)) && errno != EEXIST)
		err = -errno;
	if (!err)
		cache_budget_add(cache->budget, job->id, size_of(job), file, link);
	free(place);
	free(file);
	free(target);
	free(link);
	return err;
}

static bool run_job(struct cache *cache, const struct job *job)
{
	int err = -ESTALE;

	if (!cache_budget_make_room(cache->budget, size_of(job))) {
		if (!atomic_exchange(&cache->told_of_limit, true))
			warning("%s, of %s, is not copied into the build-ID cache, and decodes only "
				"while it stays as it is; raise --max-cache", job->path,
				SIZE_TEXT(size_of(job)));
		return false;
	}
	if (job->image || job->fd >= 0)
		err = store(cache, job);
	if (err == -ESTALE && !atomic_exchange(&cache->told_of_missing, true))
		warning("%s was gone or unreadable before it could be copied; to decode its code, "
			"run 'perf buildid-cache --add' on the same build", job->path);
	if (err && err != -ESTALE && !atomic_exchange(&cache->told_of_failure, true))
		warning("cannot copy %s into the build-ID cache %s: %s; the trace decodes only "
			"while the binaries stay as they are. Set PERF_BUILDID_DIR, or use -N",
			job->path, cache->directory, strerror(-err));
	return !err;
}

bool cache_copy(struct cache *cache, const char *path, struct build_id id, int fd)
{
	return run_job(cache, &(struct job){ .path = path, .id = id, .fd = fd });
}

bool cache_add_image(struct cache *cache, const char *path, struct build_id id,
		     const struct records *image)
{
	/* It is a process's memory, and so no other user's to read. */
	const struct job job = { .path = path, .id = id, .image = image->buf, .len = image->len,
				 .mode = 0600 };

	cache_budget_use(cache->budget, id);
	return cache_has(cache, id) || run_job(cache, &job);
}

void cache_queue(struct cache *cache, const char *path, struct build_id id, int fd)
{
	*ARRAY_APPEND(cache->jobs, cache->nr_jobs) =
		(struct job){ .path = path, .id = id, .fd = fd };
}

static void *run_queue(void *argument)
{
	struct cache *cache = argument;

	for (size_t i = 0; i < cache->nr_jobs; i++)
		run_job(cache, &cache->jobs[i]);
	free(cache->jobs);
	cache->jobs = NULL;
	cache->nr_jobs = 0;
	return NULL;
}

void cache_start(struct cache *cache)
{
	cache->busy = cache->nr_jobs && !pthread_create(&cache->thread, NULL, run_queue, cache);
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

bool cache_add_vdso(struct cache *cache, struct build_id *id)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct job job = { .path = VDSO, .image = header, .mode = 0644 };

	if (!header)
		return false;
	job.len = roundup(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize,
			  PAGE_SIZE);
	*id = job.id = build_id_of_image(header, job.len);
	cache_budget_use(cache->budget, *id);
	return id->size && (has(cache, *id, "/vdso") || run_job(cache, &job));
}

struct cache *cache_new(const char *directory, uint64_t max_size)
{
	struct cache *cache = xcalloc(1, sizeof(*cache));

	cache->directory = xstrdup(directory);
	cache->budget = cache_budget_new(max_size);
	return cache;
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
	free(cache->directory);
	free(cache);
}
