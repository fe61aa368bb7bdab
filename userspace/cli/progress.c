// SPDX-License-Identifier: GPL-2.0
#include "cli/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "cli/print.h"
#include "cli/print_details.h"
#include "diagnose/diagnose.h"
#include "perfdata/contents.h"
#include "util/clock.h"
#include "util/error.h"

/* A line of the journal shows this many bytes of each saved string. */
#define JOURNAL_STRING_WIDTH 200
#define CLEAR_LINE "\r\033[K"

/* The line on the terminal that shows size and rate */
static struct {
	_Atomic bool shown;
	uint64_t bytes;
	double time;
} meter;

void progress_clear_meter(void)
{
	if (atomic_exchange(&meter.shown, false))
		fputs(CLEAR_LINE, stderr);
}

void progress_warning(const char *text)
{
	progress_clear_meter();
	print_warning(text);
}

static double seconds(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1e9;
}

static bool in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void on_live(const struct capture_status *status)
{
	int fd = status->options->ready_fd;

	meter.time = seconds();
	sd_notify(true, "READY=1");
	if (status->options->snapshots && !status->options->quiet && isatty(STDERR_FILENO))
		fprintf(stderr, "ptcap: keeping the last %s of each CPU; 'kill -USR2 %d' takes a "
			"snapshot\n", SIZE_TEXT(status->buffer), getpid());
	if (fd >= 0 && write(fd, "\n", 1) < 0)
		warning("cannot write to --ready-fd %d: %m", fd);
	if (fd > STDERR_FILENO)
		close(fd);
}

static uint64_t count_gaps(const struct gap_totals *totals)
{
	uint64_t count = 0;

	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++)
		count += totals->by_cause[cause];
	return count;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The cursor goes back to the left, so that the command's own output replaces the line. */
static void on_progress(const struct capture_status *status)
{
	uint64_t bytes = status->output.bytes, gaps = count_gaps(&status->gaps);
	double time = seconds();

	if (!status->options->quiet && in_foreground() && (bytes != meter.bytes || meter.shown)) {
		fprintf(stderr, CLEAR_LINE "ptcap: %s, %s/s, %" PRIu64 " gap%s\r", SIZE_TEXT(bytes),
			SIZE_TEXT((bytes - meter.bytes) / (time - meter.time)), gaps, plural(gaps));
		meter.shown = true;
	}
	meter.bytes = bytes;
	meter.time = time;
}

static void print_snapshot(const struct capture_status *status, const struct snapshot *snapshot)
{
	const struct ptcap_note_snapshot *note = &snapshot->note;
	char *trigger = printable(snapshot->trigger), *path = printable(status->output.path);
	char *values = details_values_text(&snapshot->details, JOURNAL_STRING_WIDTH);
	const struct call_timing *timed = &snapshot->details.timed;
	bool own_file = status->options->switch_output;
	char thread[32] = "", duration[48] = "", usual[64] = "", passed[64] = "";

	if (snapshot_has_thread(note))
		snprintf(thread, sizeof(thread), " in thread %d", note->tid);
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		snprintf(duration, sizeof(duration), ", after %.3f ms", note->duration_ns / 1e6);
	if (timed->calls > 1 && timed->p50_ns)
		snprintf(usual, sizeof(usual), " (%.1f times the usual %s)",
			 (double)note->duration_ns / timed->p50_ns, DURATION_TEXT(timed->p50_ns));
	if (note->passed_over)
		snprintf(passed, sizeof(passed), ", with %" PRIu32 " hit%s passed over before it",
			 note->passed_over, plural(note->passed_over));
	fprintf(stderr, "ptcap: snapshot %" PRIu64 ": %s%s%s%s%s, reaching back %s, at %s%s%s%s%s\n",
		status->nr_snapshots, trigger, thread, duration, usual, passed,
		DURATION_TEXT(note->reach_ns), WALL_TEXT(&snapshot->details), *values ? ", with " : "",
		values, own_file ? ", to " : "", own_file ? path : "");
	if (note->flags & PTCAP_SNAPSHOT_STOPPED_EARLY)
		warning("the trace stopped early, %.3f ms after the trigger, which the ring would "
			"have overwritten; for more, raise --buffer", note->after_ns / 1e6);
	if (snapshot->suggested_buffer)
		warning("the start of the slow call was overwritten; try --buffer %" PRIu64 "%c",
			snapshot->suggested_buffer >> (snapshot->suggested_buffer >> 20 ? 20 : 10),
			snapshot->suggested_buffer >> 20 ? 'M' : 'K');
	else if ((note->flags & PTCAP_SNAPSHOT_DURATION) &&
		 !(note->flags & PTCAP_SNAPSHOT_COMPLETE))
		warning("the trace lacks part of the slow call, which ran into a gap or a pause");
	free(values);
	free(trigger);
	free(path);
}

static void on_snapshot(const struct capture_status *status, const struct snapshot *snapshot)
{
	if (!status->options->quiet)
		print_snapshot(status, snapshot);
}

static void on_passed_over(const struct capture_status *status)
{
	if (!status->options->quiet)
		fprintf(stderr, "ptcap: %" PRIu64 " hit%s passed over since the last that was kept\n",
			status->passed_over, plural(status->passed_over));
}

static void list_events(const struct capture_status *status)
{
	progress_clear_meter();
	fprintf(stderr, "%s\n", status->options->event.name);
}

const struct capture_hooks progress_hooks = {
	.live = on_live, .progress = on_progress, .snapshot = on_snapshot, .loss = print_error,
	.passed_over = on_passed_over, .list_events = list_events,
};

static void put_decode_command(FILE *out, const struct capture_status *status)
{
	const char *cache = status->options->cache;

	if (status->options->snapshots && !status->output.is_stream) {
		fputs("; see it with: ptcap report ", out);
		fputs(status->output.path[0] == '-' ? "-- " : "", out);
		put_quoted(out, status->output.path);
		return;
	}
	fputs("; decode with: perf ", out);
	/* perf takes the place of its cache from its configuration, and not from the environment. */
	if (cache && getenv("PERF_BUILDID_DIR")) {
		fputs("--buildid-dir ", out);
		put_quoted(out, cache);
		fputc(' ', out);
	}
	fputs("script --call-trace -i ", out);
	put_quoted(out, status->output.is_stream ? "-" : status->output.path);
}

/* What would make gaps of @cause fewer; NULL if nothing needs to. */
static const char *remedy(const struct capture_options *options, enum ptcap_gap_cause cause)
{
	bool could_hold = !options->snapshots && !options->event.builtin &&
			  !options->event.kernel && !traces_cpus(options);

	switch (cause) {
	case PTCAP_GAP_BUFFER_FULL:
		return options->lossless ? "raise --hold-timeout or --buffer" :
		       could_hold ? "raise --buffer, or use --lossless" : "raise --buffer";
	case PTCAP_GAP_OVERWRITTEN:
		return "raise --buffer";
	case PTCAP_GAP_HARDWARE_OVERFLOW:
		return "trace less, with --filter, --window or fewer timing packets in -e";
	case PTCAP_GAP_HARDWARE_ERROR:
		return "run 'ptcap check --self-test'";
	case PTCAP_GAP_VMX:
		return "stop the virtual machines";
	case PTCAP_GAP_SIDEBAND_LOST:
		return options->lossless ? "raise --hold-timeout, or trace fewer threads" :
		       could_hold ? "use --lossless" : "trace fewer threads, or renice the reader";
	case PTCAP_GAP_DETACHED:
		return "run ptcap with sudo, or start the program as the user that it runs as";
	case PTCAP_GAP_CPU_HOTPLUG:
		return "keep the CPUs online, and the machine awake";
	case PTCAP_GAP_UNFINISHED:
		return "write elsewhere, or set --max-size";
	default:
		return NULL;
	}
}

static void put_remedies(FILE *out, const struct capture_status *status)
{
	const struct gap_totals *totals = &status->gaps;
	char *program = printable(totals->detached);

	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++) {
		const char *text = remedy(status->options, cause);

		if (!totals->by_cause[cause] || !text)
			continue;
		fprintf(out, "; for %s", ptcap_gap_name(cause));
		if (cause == PTCAP_GAP_DETACHED && *program)
			fprintf(out, " (at the exec of %s)", program);
		fprintf(out, ", %s", text);
	}
	free(program);
}

static bool no_trigger_fired(const struct capture_status *status)
{
	const struct capture_options *options = status->options;

	return options->snapshots && !status->nr_hits && (options->nr_specs || status->took_last);
}

static void put_target_end(FILE *out, const struct capture_status *status)
{
	int ending = status->target.wait_status;

	if (!no_trigger_fired(status) || !status->target.has_ended)
		return;
	fputs("; no trigger fired before the target ", out);
	if (ending < 0) {
		fputs("ended", out);
	} else if (WIFSIGNALED(ending)) {
		char *name = signal_name(WTERMSIG(ending));

		fprintf(out, "was killed by %s", name);
		free(name);
	} else {
		fprintf(out, "exited with status %d", WEXITSTATUS(ending));
	}
}

static void put_missed(FILE *out, const struct capture_status *status)
{
	if (status->nr_lost)
		fprintf(out, ", %" PRIu64 " snapshot%s lost", status->nr_lost, plural(status->nr_lost));
	if (status->passed_over)
		fprintf(out, ", %" PRIu64 " later hit%s passed over", status->passed_over,
			plural(status->passed_over));
}

void progress_summary(const struct capture_status *status)
{
	const struct gap_totals *totals = &status->gaps;
	uint64_t gaps = count_gaps(totals);
	const char *separator = " (";
	size_t len;
	char *line;
	FILE *out = open_memstream(&line, &len);

	fprintf(out, "ptcap: %" PRIu64 " bytes", status->output.bytes);
	if (status->output.bytes >= 1024)
		fprintf(out, " (%s)", SIZE_TEXT(status->output.bytes));
	if (status->options->snapshots)
		fprintf(out, " in %" PRIu64 " snapshot%s", status->nr_snapshots,
			plural(status->nr_snapshots));
	put_missed(out, status);
	fprintf(out, ", %" PRIu64 " gap%s", gaps, plural(gaps));
	for (int cause = 0; cause < PTCAP_NR_GAP_CAUSES; cause++) {
		if (!totals->by_cause[cause])
			continue;
		fprintf(out, "%s%" PRIu64 " %s", separator, totals->by_cause[cause],
			ptcap_gap_name(cause));
		separator = ", ";
	}
	fputs(gaps ? ")" : "", out);
	if (status->options->lossless)
		fprintf(out, ", threads held for %.3f s", status->held_ns / 1e9);
	put_target_end(out, status);
	put_remedies(out, status);
	put_decode_command(out, status);
	fclose(out);
	fprintf(stderr, "%s\n", line);
	free(line);
}

void progress_advice(const struct capture_status *status)
{
	const struct capture_options *options = status->options;
	const struct gap_totals *totals = &status->gaps;

	if (no_trigger_fired(status))
		fprintf(stderr, "ptcap: no trigger fired%s\n",
			status->took_last ? ", so the snapshot is of the end" : "");
	if (!status->output.path) {
		fputs("ptcap: no snapshot was taken, so nothing was written", stderr);
		put_missed(stderr, status);
		put_target_end(stderr, status);
		fputc('\n', stderr);
		return;
	}
	if (status->output.reached_max_size)
		warning("the file reached --max-size %s, and ends there",
			SIZE_TEXT(options->max_size));
	else if (!status->output.bytes)
		warning("the trace is empty: nothing ran that was to be traced");
	if (totals->by_cause[PTCAP_GAP_VMX] && diagnose_vmx_gap())
		warning("%s", error_text());
}
