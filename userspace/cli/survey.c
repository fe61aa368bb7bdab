// SPDX-License-Identifier: GPL-2.0
/*
 * Each snapshot is decoded by a process of its own. So the memory of one is given back before the
 * next begins, and a file that makes the decoder crash costs only itself.
 */
#include "cli/survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/findings.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/outfile.h"

/* A terminal overwrites each line of progress, but a log keeps them all. */
#define LOG_INTERVAL_NS	(10ULL * NS_PER_SECOND)
#define MAX_WARNINGS	20

/* A worker writes strings to a file in memory. Each begins with one of these, and ends in a NUL. */
enum { SAYS_WARNING = 'w', SAYS_CAUSE = 'c', SAYS_ERROR = 'e' };

struct worker {
	pid_t pid;
	FILE *output;
	struct surveyed *snapshot;
};

struct pool {
	struct survey *survey;
	struct worker *workers;
	size_t nr_busy, nr_done;
	uint64_t shown_at;
	/* The warnings shown so far. Most recur for every snapshot, and are shown only once. */
	char *warnings[MAX_WARNINGS];
	size_t nr_warnings;
};

bool survey_is_directory(const char *path)
{
	char *inside = concat(path, "/" PERF_DIR_DATA, NULL);
	struct stat status;
	bool is = !stat(path, &status) && S_ISDIR(status.st_mode) &&
		  (stat(inside, &status) || !S_ISREG(status.st_mode));

	free(inside);
	return is;
}

/* A file that is damaged beyond its magic number is still known by the name that ptcap gave it. */
static bool looks_like_trace(const char *path)
{
	uint64_t magic = 0;
	struct stat status;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return !stat(path, &status) && S_ISDIR(status.st_mode) && !survey_is_directory(path);
	if (!fnmatch("*.data", path, 0) || !fnmatch("*.data.+([0-9])", path, FNM_EXTMATCH))
		return true;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	if (read(fd, &magic, sizeof(magic)) < 0)
		magic = 0;
	close(fd);
	return magic == PERF_FILE_MAGIC;
}

/* Takes over @path. A file that is named twice must not count twice. */
static void add_file(struct survey *survey, char *path)
{
	for (size_t i = 0; i < survey->nr_files; i++) {
		if (!strcmp(survey->files[i], path)) {
			free(path);
			return;
		}
	}
	*ARRAY_APPEND(survey->files, survey->nr_files) = path;
}

static int add_directory(struct survey *survey, const char *directory)
{
	const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, alphasort);

	if (count < 0)
		return fail(errno, "cannot read %s: %m", directory);
	for (int i = 0; i < count; i++) {
		char *path = concat(directory, slash, entries[i]->d_name, NULL);

		/* A file that is still being written has a hidden name. */
		if (entries[i]->d_name[0] != '.' && looks_like_trace(path))
			add_file(survey, path);
		else
			free(path);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static void clear_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

static void skip(struct survey *survey, const char *file)
{
	for (size_t i = 0; i < survey->nr_skipped; i++)
		if (survey->skipped[i] == file)
			return;
	*ARRAY_APPEND(survey->skipped, survey->nr_skipped) = file;
}

static const char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void add_snapshots(struct survey *survey, const char *file)
{
	struct perf_contents contents;
	int err = perf_contents_open(&contents, file);

	if (!err && !contents.nr_snapshots)
		err = fail(ENODATA, "it has no snapshot");
	if (err) {
		warning("%s is left out: %s", file, error_text());
		skip(survey, file);
	}
	for (size_t i = 0; !err && i < contents.nr_snapshots; i++) {
		const struct trace_snapshot *found = &contents.snapshots[i];
		struct surveyed *snapshot = ARRAY_APPEND(survey->snapshots, survey->count);

		*snapshot = (struct surveyed){ .file = file, .number = i + 1,
					       .is_alone = contents.nr_snapshots == 1,
					       .is_timed = found->note.flags & PTCAP_SNAPSHOT_DURATION,
					       .duration_ns = found->note.duration_ns,
					       .details = found->details };
		for (size_t j = 0; j < found->details.nr_values; j++) {
			struct saved_value *value = &snapshot->details.values[j];

			*value = (struct saved_value){ copy_of(value->name), copy_of(value->text),
						       copy_of(value->remark), value->is_number };
		}
	}
	perf_contents_free(&contents);
}

static void say(char kind, const char *text)
{
	write_fully(STDOUT_FILENO, &kind, 1);
	write_fully(STDOUT_FILENO, text, strlen(text) + 1);
}

static void say_warning(const char *text)
{
	say(SAYS_WARNING, text);
}

static __attribute__((noreturn)) void work(const struct worker *worker)
{
	struct view view = { .path = worker->snapshot->file, .snapshot = worker->snapshot->number };
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC), err;
	struct findings findings = { 0 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(fileno(worker->output), STDOUT_FILENO);
	if (nowhere >= 0)
		dup2(nowhere, STDERR_FILENO);
	warning_set_handler(say_warning);
	err = view_decode(&view);
	if (!err)
		err = findings_build(&findings, &view);
	say(err ? SAYS_ERROR : SAYS_CAUSE, err ? error_text() : findings.cause.key);
	_exit(EXIT_SUCCESS);
}

static int start_worker(struct pool *pool, struct surveyed *snapshot)
{
	struct worker *worker = &pool->workers[pool->nr_busy];

	worker->snapshot = snapshot;
	worker->output = fdopen(memfd_create("worker", MFD_CLOEXEC), "r");
	worker->pid = worker->output ? fork() : -1;
	if (!worker->pid)
		work(worker);
	if (worker->pid > 0) {
		pool->nr_busy++;
		return 0;
	}
	if (worker->output)
		fclose(worker->output);
	return fail(errno, "cannot start a process to decode %s: %m", snapshot->file);
}

static void pass_on_warning(struct pool *pool, const char *text)
{
	for (size_t i = 0; i < pool->nr_warnings; i++)
		if (!strcmp(pool->warnings[i], text))
			return;
	if (pool->nr_warnings == MAX_WARNINGS)
		return;
	pool->warnings[pool->nr_warnings++] = xstrdup(text);
	clear_progress();
	warning("%s%s", text, pool->nr_warnings == MAX_WARNINGS ? "; no more warnings are shown" : "");
}

static void read_result(struct pool *pool, const struct worker *worker, int status)
{
	struct surveyed *snapshot = worker->snapshot;
	char *said = NULL;
	size_t size;

	fail(EIO, "its decoder died: %s", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no memory");
	fseek(worker->output, 0, SEEK_SET);
	while (getdelim(&said, &size, '\0', worker->output) > 0) {
		if (*said == SAYS_WARNING)
			pass_on_warning(pool, said + 1);
		else if (*said == SAYS_ERROR)
			fail(EIO, "%s", said + 1);
		else if (!snapshot->cause)
			snapshot->cause = xstrdup(said + 1);
	}
	free(said);
	fclose(worker->output);
	if (snapshot->cause)
		return;
	clear_progress();
	warning("snapshot %zu of %s is left out: %s", snapshot->number, snapshot->file, error_text());
	skip(pool->survey, snapshot->file);
}

static void show_progress(struct pool *pool)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool terminal = isatty(STDERR_FILENO);

	if (!terminal && now - pool->shown_at < LOG_INTERVAL_NS)
		return;
	pool->shown_at = now;
	clear_progress();
	fprintf(stderr, "ptcap: decoded %zu of %zu snapshots%s", pool->nr_done, pool->survey->count,
		terminal ? "" : "\n");
}

static void finish_a_worker(struct pool *pool)
{
	int status = 0;
	pid_t pid;

	show_progress(pool);
	pid = wait(&status);
	for (struct worker *worker = pool->workers; worker < pool->workers + pool->nr_busy; worker++) {
		if (worker->pid != pid)
			continue;
		read_result(pool, worker, status);
		*worker = pool->workers[--pool->nr_busy];
		pool->nr_done++;
		return;
	}
}

static size_t count_cpus(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) :
								 CPU_COUNT(&allowed);
}

static int find_causes(struct survey *survey)
{
	size_t nr_workers = count_cpus();
	struct pool pool = { .survey = survey, .workers = XCNEWVEC(struct worker, nr_workers),
			     .shown_at = clock_ns(CLOCK_MONOTONIC) };
	int err = 0;

	/* If whoever started us ignores SIGCHLD, wait() would return no worker. */
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; !err && i < survey->count; i++) {
		while (pool.nr_busy == nr_workers)
			finish_a_worker(&pool);
		err = start_worker(&pool, &survey->snapshots[i]);
	}
	while (!err && pool.nr_busy)
		finish_a_worker(&pool);
	clear_progress();
	while (pool.nr_warnings)
		free(pool.warnings[--pool.nr_warnings]);
	free(pool.workers);
	return err;
}

int survey_run(struct survey *survey, char *const *paths, size_t nr_paths)
{
	int err = 0;

	*survey = (struct survey){ 0 };
	for (size_t i = 0; !err && i < nr_paths; i++) {
		if (survey_is_directory(paths[i]))
			err = add_directory(survey, paths[i]);
		else
			add_file(survey, xstrdup(paths[i]));
	}
	if (!err && !survey->nr_files)
		err = fail(ENOENT, "there is no trace in %s", paths[0]);
	for (size_t i = 0; !err && i < survey->nr_files; i++)
		add_snapshots(survey, survey->files[i]);
	if (!err)
		err = find_causes(survey);
	for (size_t i = 0; !err && i < survey->count; i++)
		if (survey->snapshots[i].cause)
			return 0;
	return err ? err : fail(ENODATA, "no snapshot could be read");
}

void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->count; i++) {
		struct snapshot_details *details = &survey->snapshots[i].details;

		for (struct saved_value *value = details->values; details->nr_values--; value++) {
			free((char *)value->name);
			free((char *)value->text);
			free((char *)value->remark);
		}
		free(survey->snapshots[i].cause);
	}
	while (survey->nr_files)
		free(survey->files[--survey->nr_files]);
	free(survey->files);
	free(survey->snapshots);
	free(survey->skipped);
}
