// SPDX-License-Identifier: GPL-2.0
#include "probes/redeploy.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"

#define MAX_PATHS 64
#define MAX_SEEN 64
/* A writer that we have let through may fail, and then no event follows. */
#define WRITER_PATIENCE_NS NS_PER_SECOND
/* Without a cgroup nothing tells whether a removed file still runs, so the last few keep their probes. */
#define MAX_REMOVED 8

struct guarded_file {
	int fd;
	bool leased;
	struct stat status;
	char *path;
};

struct redeploy {
	int watch_fd, signal_fd;
	struct guarded_file *files;
	size_t nr_files;
	/* Where names were found, oldest first. Only those in @own are the same files for us. */
	char *paths[MAX_PATHS], *own[MAX_PATHS];
	size_t nr_paths, nr_own;
	/* These files' mappings were looked into last, so they need no second look. */
	struct stat seen[MAX_SEEN];
	size_t nr_seen;
	uint64_t due;
	bool is_writing, was_closed, has_searched;
	/* These tell what went wrong in this search and in the last, or are NULL. */
	char *failure, *last_failure;
};

int redeploy_open(struct redeploy **result)
{
	struct redeploy *redeploy = xcalloc(1, sizeof(*redeploy));
	sigset_t signals;

	*result = redeploy;
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	redeploy->due = UINT64_MAX;
	redeploy->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	redeploy->watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (redeploy->signal_fd < 0 || redeploy->watch_fd < 0)
		return fail(errno, "cannot watch the probed files: %m");
	return 0;
}

void redeploy_free(struct redeploy *redeploy)
{
	if (!redeploy)
		return;
	while (redeploy->nr_files)
		redeploy_release(redeploy, &redeploy->files[0].status);
	while (redeploy->nr_paths)
		free(redeploy->paths[--redeploy->nr_paths]);
	while (redeploy->nr_own)
		free(redeploy->own[--redeploy->nr_own]);
	close(redeploy->signal_fd);
	close(redeploy->watch_fd);
	free(redeploy->files);
	free(redeploy->failure);
	free(redeploy->last_failure);
	free(redeploy);
}

int redeploy_poll(const struct redeploy *redeploy, int epoll_fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, redeploy->watch_fd, &readable) ||
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, redeploy->signal_fd, &readable))
		return fail(errno, "cannot watch the probed files: %m");
	return 0;
}

/* A release may be in a directory of its own, so only the last part of a path counts. */
static bool is_known_name(const struct redeploy *redeploy, const char *name)
{
	for (size_t i = 0; i < redeploy->nr_paths; i++)
		if (!strcmp(lbasename(redeploy->paths[i]), name))
			return true;
	for (size_t i = 0; i < redeploy->nr_files; i++)
		if (!strcmp(lbasename(redeploy->files[i].path), name))
			return true;
	return false;
}

static void read_events(struct redeploy *redeploy)
{
	char buffer[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	ssize_t size = read(redeploy->watch_fd, buffer, sizeof(buffer));

	for (ssize_t at = 0; at < size; at += sizeof(*event) + event->len) {
		event = (const struct inotify_event *)(buffer + at);
		if (event->len ? !is_known_name(redeploy, event->name) : event->mask & IN_IGNORED)
			continue;
		redeploy->is_writing = event->mask & (IN_CREATE | IN_MODIFY);
		redeploy->was_closed = event->mask & IN_CLOSE_WRITE;
		redeploy->due = 0;
	}
}

bool redeploy_is_due(struct redeploy *redeploy, uint64_t now)
{
	struct signalfd_siginfo signal;

	if (!redeploy)
		return false;
	if (read(redeploy->signal_fd, &signal, sizeof(signal)) > 0) {
		redeploy->is_writing = true;
		redeploy->due = 0;
	}
	read_events(redeploy);
	return now >= redeploy->due;
}

uint64_t redeploy_due(const struct redeploy *redeploy)
{
	return redeploy ? redeploy->due : UINT64_MAX;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_same_build(const struct stat *a, const struct stat *b)
{
	return is_same_inode(a, b) && a->st_size == b->st_size &&
	       !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim));
}

static struct guarded_file *find_file(const struct redeploy *redeploy, const struct stat *status)
{
	for (size_t i = 0; i < redeploy->nr_files; i++)
		if (is_same_inode(&redeploy->files[i].status, status))
			return &redeploy->files[i];
	return NULL;
}

bool redeploy_note_mapping(struct redeploy *redeploy, pid_t pid, const char *path)
{
	struct stat status;
	char *in_target;
	bool is_new;

	if (!is_known_name(redeploy, lbasename(path)))
		return false;
	in_target = xasprintf("/proc/%d/root%s", pid, path);
	is_new = !stat(in_target, &status) && !find_file(redeploy, &status);
	free(in_target);
	for (size_t i = 0; is_new && i < MAX_SEEN; i++)
		is_new = !is_same_build(&redeploy->seen[i], &status);
	if (is_new) {
		redeploy->seen[redeploy->nr_seen++ % MAX_SEEN] = status;
		redeploy->due = 0;
	}
	return is_new;
}

/* Returns whether the path leads to the same file for us as it does for the target. */
static bool watch(const struct redeploy *redeploy, const struct binary *binary)
{
	char *directory = xstrndup(binary->path, lbasename(binary->path) - binary->path);
	struct stat status;
	bool is_own = !stat(binary->path, &status) && binary_is_file(binary, &status);

	/* A log may lie beside it, so single writes are asked for only of the file itself. */
	if (is_own) {
		inotify_add_watch(redeploy->watch_fd, directory, IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE);
		inotify_add_watch(redeploy->watch_fd, binary->path, IN_MODIFY);
	}
	free(directory);
	return is_own;
}

/* A lease takes the file's owner or CAP_LEASE. Without one we learn of a write only afterwards. */
int redeploy_guard(struct redeploy *redeploy, const struct binary *binary)
{
	struct guarded_file file = { .status = binary->stat };

	if (find_file(redeploy, &binary->stat))
		return 0;
	file.leased = !fcntl(binary->fd, F_SETLEASE, F_RDLCK);
	if (!file.leased && errno == EAGAIN) {
		/* The kernel tells of a close before it stops counting the writer, and no event follows. */
		if (redeploy->was_closed)
			redeploy->due = clock_ns(CLOCK_MONOTONIC) + WRITER_PATIENCE_NS;
		return fail(ETXTBSY, "%s is open for writing", binary->path);
	}
	file.fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
	if (file.fd < 0)
		return fail(errno, "cannot keep %s open: %m", binary->path);
	file.path = xstrdup(binary->path);
	*ARRAY_APPEND(redeploy->files, redeploy->nr_files) = file;
	watch(redeploy, binary);
	if (redeploy->has_searched && binary->has_match)
		warning("%s is a new file, and has probes from now on", binary->path);
	return 0;
}

static bool is_overwritten(const struct guarded_file *file, const struct stat *now)
{
	return (file->leased && fcntl(file->fd, F_GETLEASE) != F_RDLCK) ||
	       !is_same_build(now, &file->status);
}

static bool is_among(const struct binary_set *set, const struct stat *file)
{
	for (size_t i = 0; i < set->count; i++)
		if (binary_is_file(set->binaries[i], file))
			return true;
	return false;
}

bool redeploy_find_stale(const struct redeploy *redeploy, const struct binary_set *in_use,
			 struct stat *file)
{
	size_t nr_removed = 0;

	for (size_t i = redeploy->nr_files; i-- > 0;) {
		const struct guarded_file *guarded = &redeploy->files[i];

		*file = guarded->status;
		nr_removed += !fstat(guarded->fd, file) && !file->st_nlink;
		if (is_overwritten(guarded, file) ||
		    (in_use ? !is_among(in_use, file) : nr_removed > MAX_REMOVED))
			return true;
	}
	return false;
}

void redeploy_release(struct redeploy *redeploy, const struct stat *status)
{
	struct guarded_file *file = find_file(redeploy, status);

	fcntl(file->fd, F_SETLEASE, F_UNLCK);
	close(file->fd);
	free(file->path);
	memmove(file, file + 1, (redeploy->files + --redeploy->nr_files - file) * sizeof(*file));
	/* If it is mapped again, it needs its probes again. */
	memset(redeploy->seen, 0, sizeof(redeploy->seen));
}

bool redeploy_begin(struct redeploy *redeploy, struct symbol_scope *scope)
{
	bool must_wait = redeploy->is_writing;

	redeploy->is_writing = false;
	redeploy->due = must_wait ? clock_ns(CLOCK_MONOTONIC) + WRITER_PATIENCE_NS : UINT64_MAX;
	scope->is_redeploy = true;
	scope->files = redeploy->own;
	scope->nr_files = redeploy->nr_own;
	return !must_wait && (scope->nr_pids || scope->nr_files);
}

void redeploy_note_failure(struct redeploy *redeploy)
{
	redeploy->failure = reconcat(redeploy->failure, redeploy->failure ?: "", "\n  ", error_text(),
				     NULL);
}

static void remember(char *paths[MAX_PATHS], size_t *count, const char *path)
{
	for (size_t i = 0; i < *count; i++)
		if (!strcmp(paths[i], path))
			return;
	if (*count == MAX_PATHS) {
		free(paths[0]);
		memmove(paths, paths + 1, --*count * sizeof(*paths));
	}
	paths[(*count)++] = xstrdup(path);
}

void redeploy_end(struct redeploy *redeploy, const struct binary_set *searched)
{
	for (size_t i = 0; i < searched->count; i++) {
		const struct binary *binary = searched->binaries[i];

		if (!binary->has_match)
			continue;
		remember(redeploy->paths, &redeploy->nr_paths, binary->path);
		if (watch(redeploy, binary))
			remember(redeploy->own, &redeploy->nr_own, binary->path);
	}
	/* A service may be restarted many times with the same build. */
	if (redeploy->failure && strcmp(redeploy->failure, redeploy->last_failure ?: "") != 0)
		warning("some probes cannot follow a restart or a redeploy:%s", redeploy->failure);
	free(redeploy->last_failure);
	redeploy->last_failure = redeploy->failure;
	redeploy->failure = NULL;
	redeploy->was_closed = false;
	redeploy->has_searched = true;
}
