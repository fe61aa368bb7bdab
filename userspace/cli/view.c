// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/capture_options.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/clock.h"

/* Progress comes this often: a terminal overwrites each line, but a log keeps them all. */
#define TERMINAL_SECONDS	0.25
#define LOG_SECONDS		10.0

static const struct argp_option options[] = {
	{ "snapshot", OPTION_SNAPSHOT, "N", 0, "Show the Nth snapshot, from 1 (the last)", 0 },
	{ "all", OPTION_ALL, NULL, 0, "Show everything, and not only the triggering call", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct view *view = state->input;

	switch (key) {
	case OPTION_SNAPSHOT:
		view->snapshot = option_number("--snapshot", arg, INT_MAX);
		if (!view->snapshot)
			argp_error(state, "--snapshot: the first has the number 1");
		return 0;
	case OPTION_ALL:
		view->all = true;
		return 0;
	case ARGP_KEY_ARG:
		if (view->path)
			argp_error(state, "name only one file");
		view->path = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp view_argp = { .options = options, .parser = parse_option };
const struct argp_child view_children[] = { { .argp = &view_argp }, { 0 } };

static double seconds(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1e9;
}

void view_progress(struct view *view, const char *what, double share)
{
	bool terminal = isatty(STDERR_FILENO);

	if (!what) {
		if (terminal && view->shown_at)
			fputs("\r\033[K", stderr);
	} else if (seconds() - (view->shown_at ?: view->started_at) >=
		   (terminal ? TERMINAL_SECONDS : LOG_SECONDS)) {
		view->shown_at = seconds();
		fprintf(stderr, "%sptcap: %s, %.0f%%, %" PRIu64 " calls%s", terminal ? "\r\033[K" : "",
			what, 100 * share, view->decoder.calls.count, terminal ? "" : "\n");
	}
}

static void on_progress(struct decoder *decoder, double share)
{
	view_progress((struct view *)decoder, "decoding", share);
}

int view_decode(struct view *view)
{
	int err;

	view->started_at = seconds();
	view->decoder.progress = on_progress;
	err = decoder_open(&view->decoder, view->path ?: "perf.data") ?:
	      focus_decode(&view->focus, &view->decoder, view->snapshot, view->all);
	view_progress(view, NULL, 0);
	if (!err)
		decoder_warn(&view->decoder);
	return err;
}

char *view_track_name(const struct view *view, uint32_t index)
{
	const struct call_track *track = &view->decoder.calls.tracks[index];
	const char *comm = track->comm[0] ? track->comm : "thread";

	return track->fiber ? xasprintf("%s %d, stack %u", comm, track->pid, track->fiber) :
			      xasprintf("%s %d", comm, track->tid);
}

char *view_title(const struct view *view)
{
	const struct perf_contents *contents = &view->decoder.contents;
	const struct focus *focus = &view->focus;
	const struct ptcap_note_snapshot *note;
	size_t len;
	char *title;
	FILE *out;

	if (!focus->snapshot || (view->all && !view->snapshot))
		return xasprintf("All of %s: %s", contents->name,
				 DURATION_TEXT(focus->span.end - focus->span.start));
	note = &focus->snapshot->note;
	out = open_memstream(&title, &len);
	if (contents->nr_snapshots > 1)
		fprintf(out, "Snapshot %zu of %zu: ", focus->number, contents->nr_snapshots);
	fputs(focus->snapshot->strings, out);
	if (snapshot_has_thread(note))
		fprintf(out, " in thread %d", note->tid);
	if (note->flags & PTCAP_SNAPSHOT_DURATION)
		fprintf(out, ", %safter %s", note->flags & PTCAP_SNAPSHOT_RUNNING ? "still running " : "",
			DURATION_TEXT(note->duration_ns));
	if (note->flags & PTCAP_SNAPSHOT_SIGNAL)
		fprintf(out, ", signal %d (%s)", note->signal, strsignal(note->signal));
	if (note->flags & PTCAP_SNAPSHOT_FAULT_ADDRESS)
		fprintf(out, " at address 0x%" PRIx64, note->fault_address);
	fclose(out);
	return title;
}

int view_close(struct view *view, int err)
{
	view_progress(view, NULL, 0);
	if (err)
		print_error();
	decoder_close(&view->decoder);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
