// SPDX-License-Identifier: GPL-2.0
#include "report/perf_process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/numbers.h"
#include "util/sysfile.h"

#define DLFILTER	"ptcap-dlfilter.so"
#define PIPE_SIZE	(1 << 20)
#define MAX_LOG_LINES	4

/* Beside the program in the build tree, and else where "make install" puts it. To be freed. */
static int find_dlfilter(char **path)
{
	char *program = lrealpath("/proc/self/exe");
	int length = lbasename(program) - program, err = 0;

	*path = xasprintf("%.*s" DLFILTER, length, program);
	if (access(*path, R_OK)) {
		free(*path);
		*path = xasprintf("%.*s../lib/ptcap/" DLFILTER, length, program);
	}
	if (access(*path, R_OK))
		err = fail(errno, "cannot read %s: %m; install ptcap again", *path);
	free(program);
	return err;
}

static char *time_option(struct time_span span)
{
	char end[32] = "";

	if (span.end != UINT64_MAX)
		snprintf(end, sizeof(end), "%" PRIu64 ".%09" PRIu64, span.end / NS_PER_SECOND,
			 span.end % NS_PER_SECOND);
	return xasprintf("--time=%" PRIu64 ".%09" PRIu64 ",%s", span.start / NS_PER_SECOND,
			 span.start % NS_PER_SECOND, end);
}

static int spawn(struct perf_process *perf, const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	perf->log = memfd_create("perf-stderr", MFD_CLOEXEC);
	if (perf->log < 0 || pipe2(ends, O_CLOEXEC))
		return fail(errno, "cannot run %s: %m", perf->program);
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, perf->log, STDERR_FILENO);
	err = posix_spawnp(&perf->pid, perf->program, &actions, NULL, (char **)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!err) {
		perf->output = ends[0];
		return 0;
	}
	close(ends[0]);
	close(perf->log);
	return fail(err, "cannot run %s, which decodes the trace: %m. Install perf 6.1 or later "
		    "(on Debian, 'apt install linux-perf'), or name it in PTCAP_PERF",
		    perf->program);
}

int perf_start(struct perf_process *perf, const char *path, const char *cache,
	       struct time_span span)
{
	const char *program = getenv("PTCAP_PERF");
	char *dlfilter, *times = time_option(span);
	int err = find_dlfilter(&dlfilter);
	/* perf refuses a list of fields that some event lacks, but adapts its default ones. */
	const char *argv[] = {
		NULL, "--buildid-dir", cache, "script", "--force", "--input", path, "--itrace=be",
		"--dlfilter", dlfilter, "--no-demangle", "--ns", "--fields=-comm,+pid",
		"--show-switch-events", "--show-task-events", times, NULL
	};
	/* perf takes the place of its cache from its configuration, and not from the environment. */
	const char **first = cache ? argv : argv + 2;

	*perf = (struct perf_process){ .program = program && *program ? program : "perf" };
	*first = perf->program;
	err = err ?: spawn(perf, first);
	free(dlfilter);
	free(times);
	return err;
}

/* These are perf's words for an option or a file that is newer than it is. */
static bool is_too_old(const char *said)
{
	return strcasestr(said, "unknown option") || strstr(said, "incompatible file format") ||
	       strstr(said, "more recent") || strstr(said, "unexpected end of event stream");
}

/* perf's reason for giving up comes last, after any warnings. */
static int explain(struct perf_process *perf, int status)
{
	char *last[MAX_LOG_LINES] = { 0 }, *said = xstrdup("");
	size_t count = 0;
	int err;

	for_each_line(line, sysfile_open("/proc/self/fd/%d", perf->log)) {
		if (!*line.text)
			continue;
		free(last[count % MAX_LOG_LINES]);
		last[count++ % MAX_LOG_LINES] = xstrdup(line.text);
	}
	for (size_t i = count - MIN(count, MAX_LOG_LINES); i < count; i++) {
		said = reconcat(said, said, "\n  ", last[i % MAX_LOG_LINES], NULL);
		free(last[i % MAX_LOG_LINES]);
	}
	if (WIFSIGNALED(status))
		err = fail(EIO, "%s died while decoding: %s%s", perf->program,
			   strsignal(WTERMSIG(status)), said);
	else if (is_too_old(said))
		err = fail(EIO, "%s could not decode the trace; that needs perf 6.1 or later, and "
			   "for a file of perf's one as new as its writer. PTCAP_PERF names "
			   "another%s", perf->program, said);
	else
		err = fail(EIO, "%s could not decode the trace, and exited with status %d%s",
			   perf->program, WEXITSTATUS(status), said);
	free(said);
	return err;
}

int perf_finish(struct perf_process *perf, int err)
{
	int status = 0;

	if (err)
		kill(perf->pid, SIGKILL);
	close(perf->output);
	waitpid(perf->pid, &status, 0);
	if (!err && status)
		err = explain(perf, status);
	close(perf->log);
	return err;
}
