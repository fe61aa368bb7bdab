// SPDX-License-Identifier: GPL-2.0
#include "record/keep.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "perfdata/trace_path.h"
#include "record/earlier.h"
#include "record/on_snapshot.h"
#include "util/array.h"
#include "util/error.h"

struct kept_file {
	char *path;
	const char *spec;	/* the --trigger that it is for, or NULL */
	int number;
	uint64_t size, outputs_size;
	struct statx status;
};

struct keep {
	const struct capture_options *options;
	struct cache *cache;
	struct on_snapshot *hook;
	struct kept_file *files;	/* oldest first, and only if there is a limit */
	size_t count;
	int last_number;
};

static bool has_limit(const struct capture_options *options)
{
	return options->switch_output && (options->max_files || options->max_size);
}

static int identify(const char *path, struct statx *status)
{
	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, status);
}

static const char *find_spec(const struct capture_options *options, const char *trigger)
{
	for (size_t i = 0; i < options->nr_specs; i++)
		if (!strcmp(options->specs[i], trigger))
			return options->specs[i];
	return NULL;
}

static struct kept_file *add_file(struct keep *keep, const char *path, const char *trigger)
{
	struct kept_file *file = ARRAY_APPEND(keep->files, keep->count);

	*file = (struct kept_file){ .path = xstrdup(path), .spec = find_spec(keep->options, trigger),
				    .number = keep->last_number, .size = trace_size(path) };
	identify(path, &file->status);
	return file;
}

/* If a snapshot is gone, as when a hook has compressed it, the hook's outputs take its place. */
void keep_take_over(struct keep *keep)
{
	struct cache_budget *budget = keep->cache ? cache_budget(keep->cache) : NULL;
	char **names = earlier_names(keep->options->output);
	struct statx status;

	if (budget)
		earlier_count_cache(keep->options->output, budget);
	for (char **name = names; *name && has_limit(keep->options); name++) {
		char *trigger;

		keep_prepare(keep);
		trigger = earlier_read(*name, budget);
		if (trigger || identify(*name, &status))
			add_file(keep, *name, trigger ?: "");
		free(trigger);
	}
	freeargv(names);
}

struct keep *keep_new(const struct capture_options *options, struct cache *cache)
{
	struct keep *keep = xmalloc(sizeof(*keep));

	*keep = (struct keep){ .options = options, .cache = cache,
			       .hook = on_snapshot_new(options->on_snapshot) };
	return keep;
}

void keep_free(struct keep *keep)
{
	on_snapshot_free(keep->hook);
	while (keep->count)
		free(keep->files[--keep->count].path);
	free(keep->files);
	free(keep);
}

void keep_prepare(struct keep *keep)
{
	struct number_set kept = { 0 };

	keep->last_number++;
	if (!keep->cache || !has_limit(keep->options))
		return;
	for (size_t i = 0; i < keep->count; i++)
		number_set_add(&kept, keep->files[i].number);
	cache_budget_advance(cache_budget(keep->cache), keep->last_number, kept);
}

void keep_add(struct keep *keep, const char *path, const char *trigger)
{
	const struct capture_options *options = keep->options;
	uint64_t size;

	on_snapshot_add(keep->hook, path);
	if (!has_limit(options))
		return;
	size = add_file(keep, path, trigger)->size;
	if (options->max_size && size > options->max_size)
		warning("%s alone has %s, which is more than --max-size; lower --buffer", path,
			SIZE_TEXT(size));
}

/*
 * Tells whether another file has taken the name. It may have got the same inode number too, so the
 * times of birth are compared as well.
 */
static bool is_replaced(const struct kept_file *file)
{
	struct statx now;

	return !identify(file->path, &now) &&
	       (now.stx_ino != file->status.stx_ino ||
		memcmp(&now.stx_btime, &file->status.stx_btime, sizeof(now.stx_btime)) != 0);
}

static void remove_file(const struct keep *keep, const struct kept_file *file)
{
	int err;

	if (is_replaced(file))
		return;
	err = remove_trace(file->path);
	if (err)
		warning("cannot remove %s: %s", file->path, strerror(-err));
	if (keep->options->rotate_earlier)
		hook_outputs_remove(file->path);
}

/*
 * Rotation spares the newest file, and the newest of each --trigger, so that a storm of one trigger
 * does not take away the only trace of another.
 */
static bool is_protected(const struct keep *keep, size_t index)
{
	const char *spec = keep->files[index].spec;

	for (size_t i = index + 1; i < keep->count; i++)
		if (!spec || keep->files[i].spec == spec)
			return false;
	return true;
}

static void rotate(struct keep *keep)
{
	const struct capture_options *options = keep->options;
	size_t kept = 0, count = keep->count;
	uint64_t size = 0;

	for (size_t i = 0; i < keep->count; i++) {
		struct kept_file *file = &keep->files[i];

		if (options->rotate_earlier && options->max_size)
			file->outputs_size = hook_outputs_size(file->path);
		size += file->size + file->outputs_size;
	}
	for (size_t i = 0; i < keep->count; i++) {
		struct kept_file *file = &keep->files[i];
		bool is_excess = ((options->max_files && count > options->max_files) ||
				  (options->max_size && size > options->max_size)) &&
				 !is_protected(keep, i);

		if (is_excess) {
			size -= file->size + file->outputs_size;
			count--;
		}
		if (is_excess && !on_snapshot_needs(keep->hook, file->path)) {
			remove_file(keep, file);
			free(file->path);
		} else {
			keep->files[kept++] = *file;
		}
	}
	keep->count = kept;
}

void keep_tend(struct keep *keep)
{
	on_snapshot_update(keep->hook);
	rotate(keep);
}

bool keep_is_busy(const struct keep *keep)
{
	return on_snapshot_needs(keep->hook, NULL);
}

void keep_abandon_runs(struct keep *keep)
{
	on_snapshot_abandon(keep->hook);
}
