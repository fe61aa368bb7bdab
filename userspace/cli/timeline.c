// SPDX-License-Identifier: GPL-2.0
/* ptcap timeline: the calls of a trace, for Perfetto, a browser or a flame graph. */
#include "cli/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/capture_options.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "report/tree.h"
#include "util/array.h"
#include "util/error.h"
#include "util/outfile.h"
#include "util/privileges.h"

/* gzprintf() writes nothing that is longer than this. */
#define WRITE_BUFFER		(256 << 10)
#define SLICES_PER_PROGRESS	65536

enum { OPTION_MIN_DURATION = OPTION_OF_VIEW_COMMAND };

struct request {
	struct view view;
	const char *output;
	const struct timeline_form *form;
	bool compressed, has_min;
	uint64_t min_ns;
};

static const struct argp_option options[] = {
	{ "output", 'o', "OUT", 0, "The file to write (trace.json.gz); see below", 0 },
	{ "min-duration", OPTION_MIN_DURATION, "DURATION", 0,
	  "Merge calls that are shorter; 0ns keeps every call", 0 },
	{ 0 }
};

static bool strip_suffix(const char *path, size_t *len, const char *suffix)
{
	size_t suffix_len = strlen(suffix);
	bool found = *len >= suffix_len && !strncasecmp(path + *len - suffix_len, suffix, suffix_len);

	*len -= found ? suffix_len : 0;
	return found;
}

static int choose_form(struct request *request)
{
	static const struct timeline_form *const forms[] = { &chrome_form, &svg_form, &folded_form };
	size_t len = strlen(request->output);

	request->compressed = strip_suffix(request->output, &len, ".gz");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		request->form = forms[i];
		if (strip_suffix(request->output, &len, forms[i]->suffix))
			return 0;
	}
	return fail(EINVAL, "'%s' must end in .json.gz, .json, .svg or .folded, which chooses its "
		    "form", request->output);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->view;
		return 0;
	case 'o':
		request->output = arg;
		return 0;
	case OPTION_MIN_DURATION:
		check_option("--min-duration", parse_duration(arg, INT64_MAX, &request->min_ns));
		request->has_min = true;
		return 0;
	case ARGP_KEY_END:
		check_option("-o", choose_form(request));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void timeline_advance(struct timeline *timeline)
{
	const struct slicing *slicing = &timeline->slicing;

	if (++timeline->nr_written % SLICES_PER_PROGRESS == 0)
		view_progress(timeline->view, "writing",
			      (double)(slicing->nr_shown + slicing->nr_hidden) / slicing->calls->count);
}

uint64_t timeline_trigger_time(const struct timeline *timeline,
			       const struct trace_snapshot *snapshot)
{
	struct time_span span = timeline->slicing.span;
	uint64_t time = snapshot->note.time;

	/* A probe reads the clock after the last branch, and so just outside the span. */
	if (snapshot == timeline->view->focus.snapshot)
		return MAX(MIN(time, span.end), span.start);
	return time >= span.start && time <= span.end ? time : 0;
}

char *timeline_text(const struct timeline_form *form, char *text)
{
	char *escaped = form->escape(text);

	free(text);
	return escaped;
}

const char *timeline_source(struct timeline *timeline, const struct function *function)
{
	char **text = &timeline->sources[function->id];

	if (!*text) {
		struct source source = function_source(function);

		*text = source.file ? timeline_text(timeline->form, xasprintf(
			"%s:%u", lbasename(source.file), source.line)) : xstrdup("");
	}
	return **text ? *text : NULL;
}

static int write_form(struct timeline *timeline, const struct request *request, int fd)
{
	const struct functions *functions = &timeline->slicing.calls->functions;
	int err, status;

	/*
	 * zlib writes the file in either case: "w1" is its fastest level,
	 * and "wT" does not compress.
	 */
	timeline->out = gzdopen(dup(fd), request->compressed ? "w1" : "wT");
	if (!timeline->out)
		return fail(errno, "cannot write %s: %m", request->output);
	gzbuffer(timeline->out, WRITE_BUFFER);
	timeline->names = XNEWVEC(char *, functions->count);
	timeline->sources = xcalloc(functions->count, sizeof(char *));
	for (size_t i = 0; i < functions->count; i++)
		timeline->names[i] = request->form->escape(functions->all[i]->name);
	err = request->form->write(timeline);
	for (size_t i = 0; i < functions->count; i++) {
		free(timeline->names[i]);
		free(timeline->sources[i]);
	}
	free(timeline->sources);
	free(timeline->names);

	gzflush(timeline->out, Z_FINISH);
	if (!err && gzerror(timeline->out, &status) && status != Z_OK)
		err = fail(errno ?: EIO, "cannot write %s: %m", request->output);
	gzclose(timeline->out);
	return err;
}

static void print_summary(const struct request *request, const struct slicing *slicing)
{
	char *path = printable(request->output);

	if (slicing->nr_hidden)
		fprintf(stderr, "ptcap: merged %" PRIu64 " calls that are shorter than %s; "
			"--min-duration 0ns keeps every call\n", slicing->nr_hidden,
			DURATION_TEXT(slicing->min_ns));
	fprintf(stderr, "ptcap: wrote %" PRIu64 " calls in %s to %s; %s\n", slicing->nr_shown,
		DURATION_TEXT(slicing->span.end - slicing->span.start), path, request->form->advice);
	free(path);
}

static int make_timeline(struct request *request)
{
	struct view *view = &request->view;
	struct timeline timeline = { .view = view, .form = request->form };
	struct outfile file;
	int err = outfile_open(&file, request->output);

	if (err)
		return err;
	err = privileges_drop(file.is_stream ? NULL : file.target);
	if (!err)
		err = view_decode(view);
	timeline.slicing = (struct slicing){ .calls = &view->decoder.calls, .min_ns = request->min_ns,
					     .span = focus_with_aftermath(&view->focus) };
	if (request->form->folds_recursion)
		timeline.slicing.recursion = functions_label(&view->decoder.calls.functions, RECURSION,
							     ROLE_PLAIN);
	if (!err && !request->has_min && request->form->budget)
		err = slices_fit(&timeline.slicing, request->form->budget, request->form->slice_cost);
	err = outfile_finish(&file, err ?: write_form(&timeline, request, file.fd));
	view_progress(view, NULL, 0);
	if (!err)
		print_summary(request, &timeline.slicing);
	return err;
}

int timeline_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[FILE]",
		.doc = "Write the calls of a trace, or of its triggering call, as a timeline."
		       "\vFILE is perf.data by default. The end of OUT's name chooses the form:\n"
		       "  .json.gz, .json  Chrome's trace events, for Perfetto\n"
		       "  .svg             a flame chart, for any browser\n"
		       "  .folded          stacks and their nanoseconds, for flame graphs",
		.children = view_children,
	};
	struct request request = { .output = "trace.json.gz" };

	if (argp_parse(&argp, argc, argv, 0, NULL, &request))
		return EXIT_USAGE;
	return view_close(&request.view, make_timeline(&request));
}
