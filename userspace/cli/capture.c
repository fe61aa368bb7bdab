// SPDX-License-Identifier: GPL-2.0
/* Runs a capture for record or snapshot, and tells how it goes. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "capture/cache.h"
#include "capture/session.h"
#include "cli/capture_options.h"
#include "cli/print.h"
#include "diagnose/diagnose.h"
#include "util/array.h"
#include "util/error.h"

#define CLEAR_LINE "\r\033[K"
#define PLAIN_IN_SHELL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./,:@%"

struct report {
	struct session session;
	const struct capture_request *request;
};

/* The line on the terminal that shows size and rate */
static struct {
	_Atomic bool shown;
	uint64_t bytes;
	double time;
} meter;

static void clear_meter(void)
{
	if (atomic_exchange(&meter.shown, false))
		fputs(CLEAR_LINE, stderr);
}

static void on_warning(const char *text)
{
	clear_meter();
	print_warning(text);
}

static double seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static bool in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void on_live(const struct session *session)
{
	int fd = ((const struct report *)session)->request->ready_fd;

	meter.time = seconds();
	if (session->options->snapshots && isatty(STDERR_FILENO))
		fprintf(stderr, "ptcap: keeping the last %s of each CPU; 'kill -USR2 %d' takes a "
			"snapshot\n", SIZE_TEXT(session->tracer.buffer), getpid());
	if (fd >= 0 && write(fd, "\n", 1) < 0)
		warning("cannot write to --ready-fd %d: %m", fd);
	if (fd > STDERR_FILENO)
		close(fd);
}

static uint64_t count_gaps(const struct trace_totals *totals)
{
	uint64_t count = 0;

	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++)
		count += totals->gaps[cause];
	return count;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The cursor goes back to the left, so that the command's own output replaces the line. */
static void on_progress(const struct session *session)
{
	uint64_t bytes = session->output.totals.bytes, gaps = count_gaps(&session->output.totals);
	double time = seconds();

	if (in_foreground() && (bytes != meter.bytes || meter.shown)) {
		fprintf(stderr, CLEAR_LINE "ptcap: %s, %s/s, %" PRIu64 " gap%s\r", SIZE_TEXT(bytes),
			SIZE_TEXT((bytes - meter.bytes) / (time - meter.time)), gaps, plural(gaps));
		meter.shown = true;
	}
	meter.bytes = bytes;
	meter.time = time;
}

static void on_snapshot(const struct session *session, const struct snapshot *snapshot)
{
	const struct ptcap_note_snapshot *note = &snapshot->note;
	char *trigger = printable(snapshot->trigger), *path = printable(session->output.last_path);
	bool own_file = session->options->switch_output;
	char thread[32] = "", duration[48] = "";

	if (note->cpu >= 0)
		snprintf(thread, sizeof(thread), " in thread %d", note->tid);
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		snprintf(duration, sizeof(duration), ", after %.3f ms", note->duration_ns / 1e6);
	fprintf(stderr, "ptcap: snapshot %" PRIu64 ": %s%s%s%s%s\n", session->nr_snapshots, trigger,
		thread, duration, own_file ? ", to " : "", own_file ? path : "");
	if (snapshot->suggested_buffer)
		warning("the start of the slow call was overwritten; try --buffer %" PRIu64 "%c",
			snapshot->suggested_buffer >> (snapshot->suggested_buffer >> 20 ? 20 : 10),
			snapshot->suggested_buffer >> 20 ? 'M' : 'K');
	else if ((note->flags & PTCAP_SNAPSHOT_DURATION) &&
		 !(note->flags & PTCAP_SNAPSHOT_COMPLETE))
		warning("a gap lies inside the slow call, so the trace lacks part of it");
	free(trigger);
	free(path);
}

/* As one word of a shell's command, and with nothing that a terminal would act on */
static void put_quoted(FILE *out, const char *text)
{
	char *safe = printable(text);
	bool odd = strcmp(safe, text) != 0;

	free(safe);
	if (!text[strspn(text, PLAIN_IN_SHELL)]) {
		fputs(text, out);
		return;
	}
	fputs(odd ? "$'" : "'", out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (odd && (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\'))
			fprintf(out, "\\%03o", *at);
		else if (*at == '\'')
			fputs("'\\''", out);
		else
			fputc(*at, out);
	}
	fputc('\'', out);
}

static void put_decode_command(FILE *out, const struct session *session, bool streamed)
{
	const char *cache = session->options->cache;

	fputs("; decode with: perf ", out);
	/* perf takes the place of its cache from its configuration, and not from the environment. */
	if (cache && getenv("PERF_BUILDID_DIR")) {
		fputs("--buildid-dir ", out);
		put_quoted(out, cache);
		fputc(' ', out);
	}
	fputs("script --call-trace -i ", out);
	put_quoted(out, streamed ? "-" : session->output.last_path);
}

static void print_summary(const struct session *session)
{
	const struct trace_totals *totals = &session->output.totals;
	uint64_t gaps = count_gaps(totals);
	const char *separator = " (";
	size_t len;
	char *line;
	FILE *out = open_memstream(&line, &len);

	fprintf(out, "ptcap: %" PRIu64 " bytes", totals->bytes);
	if (totals->bytes >= 1024)
		fprintf(out, " (%s)", SIZE_TEXT(totals->bytes));
	if (session->options->snapshots)
		fprintf(out, " in %" PRIu64 " snapshot%s", session->nr_snapshots,
			plural(session->nr_snapshots));
	fprintf(out, ", %" PRIu64 " gap%s", gaps, plural(gaps));
	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++) {
		if (!totals->gaps[cause])
			continue;
		fprintf(out, "%s%" PRIu64 " %s", separator, totals->gaps[cause],
			ptcap_gap_name(cause));
		separator = ", ";
	}
	fputs(gaps ? ")" : "", out);
	if (session->options->lossless)
		fprintf(out, ", threads held for %.3f s", session->held_ns / 1e9);
	put_decode_command(out, session, session->output.streamed);
	fclose(out);
	fprintf(stderr, "%s\n", line);
	free(line);
}

static void print_advice(const struct session *session)
{
	const struct capture_options *options = session->options;
	const struct trace_totals *totals = &session->output.totals;

	if (options->snapshots && !session->nr_hits && (options->nr_specs || session->took_last))
		fprintf(stderr, "ptcap: no trigger fired%s\n",
			session->took_last ? ", so the snapshot is of the end" : "");
	if (!session->output.last_path) {
		fputs("ptcap: no snapshot was taken, so nothing was written\n", stderr);
		return;
	}
	if (session->output.reached_max_size)
		warning("the file reached --max-size %s, and ends there",
			SIZE_TEXT(options->max_size));
	else if (!totals->bytes)
		warning("the trace is empty: nothing ran that was to be traced");
	if (totals->gaps[PTCAP_GAP_BUFFER_FULL] && !options->snapshots)
		warning("%s", options->lossless ? "the buffer filled all the same; raise "
						  "--hold-timeout or --buffer" :
						  "the reader fell behind and trace was lost; "
						  "raise --buffer, or use --lossless");
	if (totals->gaps[PTCAP_GAP_VMX] && diagnose_vmx_gap())
		warning("%s", error_text());
}

static int check_strict(const struct output *output)
{
	const struct trace_totals *totals = &output->totals;

	if (output->reached_max_size)
		return fail(EFBIG, "--strict: the file reached --max-size");
	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++)
		if (totals->gaps[cause] && cause != PTCAP_GAP_OVERWRITTEN &&
		    cause != PTCAP_GAP_FROZEN)
			return fail(EIO, "--strict: the trace has a %s gap", ptcap_gap_name(cause));
	return totals->bytes ? 0 : fail(ENODATA, "--strict: the trace is empty");
}

static int capture(struct capture_request *request)
{
	static const struct session_hooks hooks = { on_live, on_progress, on_snapshot };
	struct report report = { { .options = &request->options, .hooks = &hooks }, request };
	struct session *session = &report.session;
	int err = session_run(session);

	clear_meter();
	if (!err) {
		print_advice(session);
		if (request->options.strict)
			err = check_strict(&session->output);
	}
	if (err)
		print_error();
	if (session->output.last_path)
		print_summary(session);
	/* A command that runs on is rid of the probes. */
	triggers_free(request->options.triggers);
	session_end(session);
	return err && !session->command.unrunnable ? EXIT_READER_FAILED : session->command.status;
}

int run_capture(const struct argp *argp, int argc, char **argv, struct capture_request *request)
{
	struct capture_options *options = &request->options;
	char *cache;
	int status;

	warning_set_handler(on_warning);
	argp_err_exit_status = EXIT_READER_FAILED;
	request->ready_fd = -1;
	options->argv = argv;
	options->output = "perf.data";
	options->triggers = triggers_new();
	if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, request))
		return EXIT_READER_FAILED;

	options->cache = cache = request->no_cache ? NULL : cache_default_directory();
	status = capture(request);
	event_free(&options->event);
	free(options->pids.items);
	free(options->cpus.items);
	free(options->filters);
	free(options->specs);
	free(cache);
	return status;
}
