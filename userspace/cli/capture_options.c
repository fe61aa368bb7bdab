// SPDX-License-Identifier: GPL-2.0
#include "cli/capture_options.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/user.h>
#include <unistd.h>

#include "cli/print.h"
#include "record/events/cgroup.h"
#include "record/remote.h"
#include "util/array.h"
#include "util/error.h"
#include "util/process.h"

/* These are the kernel's limits on x86-64. */
#define MAX_CPU 8191
#define MAX_PID (4 << 20)

enum {
	OPTION_BUFFER = 256, OPTION_FILTER, OPTION_WINDOW, OPTION_MAX_SIZE, OPTION_READY_FD,
	OPTION_STRICT, OPTION_CONTROL, OPTION_MAX_CACHE,
};

static const struct argp_option shared_options[] = {
	{ NULL, 0, NULL, 0, "What to trace (otherwise COMMAND):", 1 },
	{ "pid", 'p', "PID,...", 0, "These processes, with their threads and children", 0 },
	{ "tid", 't', "TID,...", 0, "Just these threads", 0 },
	{ "cgroup", 'G', "CGROUP", 0, "What runs in this cgroup or below it, through restarts", 0 },
	{ "all-cpus", 'a', NULL, 0, "Every CPU", 0 },
	{ "cpu", 'C', "LIST", 0, "These CPUs, such as 0,2-3", 0 },
	{ "event", 'e', "EVENT", 0,
	  "In perf's syntax, such as ptcap/cyc/uk (" DEFAULT_EVENT ")", 0 },
	{ "filter", OPTION_FILTER, "EXPR", 0,
	  "Only some addresses, in perf's syntax: 'filter main @ ./prog'", 0 },
	{ "window", OPTION_WINDOW, "FUNC", 0,
	  "Each thread only while it is inside FUNC, which is NAME[@BINARY]", 0 },
	{ "buffer", OPTION_BUFFER, "SIZE", 0,
	  "The trace buffer of each CPU (the largest permitted, up to 4M)", 0 },
	{ "mmap-pages", 'm', ",SIZE", 0, "The same, as in perf: pages, unless it has a unit", 0 },
	{ "delay", 'D', "MSECS", 0,
	  "Begin so late, or with -1 at 'enable', or trace ranges such as 10-20,30-40", 0 },
	{ "control", OPTION_CONTROL, "fifo:CTL[,ACK]", 0,
	  "Take enable, disable, snapshot, stop and ping from there, or from fd:CTL[,ACK]", 0 },
	{ NULL, 0, NULL, 0, "Output:", 2 },
	{ "output", 'o', "FILE", 0, "Write here (perf.data); an existing one becomes FILE.old", 0 },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0,
	  "Finish the file when it reaches SIZE; with --switch-output, keep no more on disk", 0 },
	{ "no-buildid-cache", 'N', NULL, 0, "Do not copy binaries into perf's build-ID cache", 0 },
	{ "max-cache", OPTION_MAX_CACHE, "SIZE", 0, "Add no more than this to that cache (16G)", 0 },
	{ "quiet", 'q', NULL, 0, "Print only errors", 0 },
	{ "ready-fd", OPTION_READY_FD, "N", 0, "Write one byte there once tracing is live", 0 },
	{ "strict", OPTION_STRICT, NULL, 0,
	  "Fail on an empty trace, on --max-size, or on a gap that was not asked for", 0 },
	{ 0 }
};

void check_option(const char *option, int err)
{
	if (!err)
		return;
	if (option)
		fail(-err, "%s: %s", option, error_text());
	print_error();
	exit(argp_err_exit_status);
}

int parse_count(const char *text, uint64_t max, uint64_t *count)
{
	const char *start = text + strspn(text, " \t");
	char *end;

	*count = strtoull(start, &end, 10);
	if (!isdigit((unsigned char)*start) || end[strspn(end, " \t")] || *count > max)
		return fail(EINVAL, "'%s' is not a number from 0 to %" PRIu64, text, max);
	return 0;
}

uint64_t option_number(const char *option, const char *text, uint64_t max)
{
	uint64_t value;

	check_option(option, parse_count(text, max, &value));
	return value;
}

static int parse_buffer(const char *text, bool bare_is_pages, uint64_t *buffer)
{
	uint64_t size;
	int err = parse_size(text, &size);

	if (err)
		return err;
	if (bare_is_pages && !text[strspn(text, " \t0123456789")] && size <= MAX_BUFFER)
		size *= PAGE_SIZE;
	if (!size || size > MAX_BUFFER)
		return fail(ERANGE, "'%s' is out of range: a buffer can have from 8 KiB to %s",
			    text, SIZE_TEXT(MAX_BUFFER));
	for (*buffer = 1; *buffer < size;)
		*buffer *= 2;
	if (*buffer != size)
		warning("the buffer is rounded up to a power of two, %s", SIZE_TEXT(*buffer));
	return 0;
}

static int parse_mmap_pages(const char *text, uint64_t *buffer)
{
	const char *comma = strchr(text, ',');

	if (!comma)
		return fail(EINVAL, "the size of the trace buffer comes after a comma, as in -m,%s",
			    text);
	return parse_buffer(comma + 1, true, buffer);
}

/* A process is named by any of its threads. @tids, unless it is NULL, gets those that were given. */
static int parse_pids(const char *text, struct number_set *pids, struct number_set *tids)
{
	struct number_set given = { 0 };
	int err = parse_number_list(text, false, MAX_PID, &given);

	for (size_t i = 0; !err && i < given.count; i++) {
		pid_t pid = process_status(given.items[i], "Tgid");

		if (pid < 0)
			err = fail(ESRCH, "there is no %s %d", tids ? "thread" : "process",
				   given.items[i]);
		else if (pid == getpid())
			err = fail(EINVAL,
				   "%d is the reader's own process, which would wait for itself",
				   pid);
		else
			number_set_add(pids, pid);
		if (tids)
			number_set_add(tids, given.items[i]);
	}
	free(given.items);
	return err;
}

static int set_ready_fd(struct capture_options *options, const char *text)
{
	int fd = option_number("--ready-fd", text, INT_MAX), flags = fcntl(fd, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return fail(EBADF, "descriptor %d is not open for writing; add %d>FILE", fd, fd);
	if (fd > STDERR_FILENO)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	options->ready_fd = fd;
	return 0;
}

static const char *needs_module(const struct capture_options *options)
{
	if (options->lossless)
		return "--lossless";
	if (options->nr_specs)
		return "--trigger";
	if (options->call_stack)
		return "--call-stack";
	if (options->cgroup)
		return "-G";
	if (options->delay.starts_paused || options->delay.count)
		return "-D";
	if (options->control_fd >= 0)
		return "--control";
	return triggers_have_windows(options->triggers) ? "--window" : NULL;
}

static int check_together(const struct capture_options *options)
{
	if (!options->command && traces_command(options))
		return fail(EINVAL,
			    "there is nothing to trace; give a COMMAND, -p PID, -G CGROUP, -a or "
			    "-C LIST");
	if (options->pids.count && options->cgroup)
		return fail(EINVAL, "-G traces a cgroup, and -p and -t trace processes; choose one");
	if (options->pids.count && traces_cpus(options))
		return fail(EINVAL, "-p traces processes, and -a and -C trace CPUs; choose one");
	if (options->event.builtin && needs_module(options))
		return fail(EINVAL, "%s needs ptcap's driver, and not intel_pt; use -e ptcap//u",
			    needs_module(options));
	if (options->lossless && traces_cpus(options))
		return fail(EINVAL, "--lossless holds threads, so it is for a command, -p or -G, "
				    "and not for -a or -C");
	if (options->lossless && options->event.kernel)
		return fail(EINVAL, "--lossless cannot hold the kernel; trace user mode only, with "
			    "-e ptcap//u");
	if (options->hold_ms && !options->lossless)
		return fail(EINVAL, "--hold-timeout is for --lossless; add that");
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct capture_request *request = state->input;
	struct capture_options *options = &request->options;

	switch (key) {
	case 'p':
	case 't':
		if (options->pids.count && (key == 't') != !!options->tids.count)
			check_option(NULL, fail(EINVAL, "-p traces whole processes, and -t single "
							"threads; choose one"));
		check_option(key == 'p' ? "-p" : "-t",
			     parse_pids(arg, &options->pids, key == 't' ? &options->tids : NULL));
		return 0;
	case 'G':
		if (options->cgroup)
			check_option("-G", fail(EINVAL, "a capture has one cgroup; give it once"));
		check_option("-G", cgroup_find(arg, &options->cgroup));
		return 0;
	case 'D':
		check_option("-D", delay_parse(arg, &options->delay));
		return 0;
	case OPTION_CONTROL:
		check_option("--control", remote_parse(arg, &options->control_fd, &options->ack_fd));
		return 0;
	case OPTION_MAX_CACHE:
		check_option("--max-cache", parse_size(arg, &options->max_cache));
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'a':
		options->all_cpus = true;
		return 0;
	case 'C':
		check_option("-C", parse_number_list(arg, true, MAX_CPU, &options->cpus));
		return 0;
	case 'e':
		if (request->event)
			check_option("-e", fail(EINVAL, "a capture has one event; give it once"));
		request->event = arg;
		return 0;
	case OPTION_FILTER:
		*ARRAY_APPEND(options->filters, options->nr_filters) = arg;
		return 0;
	case OPTION_WINDOW:
		check_option(NULL, triggers_add_window(options->triggers, arg));
		return 0;
	case OPTION_BUFFER:
		check_option("--buffer", parse_buffer(arg, false, &options->buffer));
		return 0;
	case 'm':
		check_option("-m", parse_mmap_pages(arg, &options->buffer));
		return 0;
	case 'o':
		options->output = arg;
		return 0;
	case OPTION_MAX_SIZE:
		check_option("--max-size", parse_size(arg, &options->max_size));
		return 0;
	case 'N':
		request->no_cache = true;
		return 0;
	case OPTION_READY_FD:
		check_option("--ready-fd", set_ready_fd(options, arg));
		return 0;
	case OPTION_STRICT:
		options->strict = true;
		return 0;
	case ARGP_KEY_ARG:
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		check_option("-e", event_parse(request->event ?: DEFAULT_EVENT, &options->event));
		check_option(NULL, check_together(options));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp shared = { .options = shared_options, .parser = parse_option };

const struct argp_child capture_children[] = { { .argp = &shared }, { 0 } };
