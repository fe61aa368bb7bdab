// SPDX-License-Identifier: GPL-2.0
/* ptcap report: where the time of the triggering call went, or where the threads were. */
#include <stdlib.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/print.h"
#include "record/output.h"
#include "util/error.h"
#include "util/privileges.h"

enum { OPTION_JSON = OPTION_OF_VIEW_COMMAND };

struct request {
	struct view view;
	bool json;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->view;
	else if (key == OPTION_JSON)
		request->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* Where threads are matters unless a call has ended, or the program has. */
static size_t count_threads_to_show(const struct view *view)
{
	const struct focus *focus = &view->focus;
	size_t count = view->decoder.states.count;

	if (!focus->snapshot || view->all || !strcmp(focus->snapshot->strings, TRIGGER_EXIT))
		return 0;
	if (focus->snapshot->note.cpu < 0)
		return count;
	return focus->timed ? 0 : MIN(count, 1);
}

static int report(struct view *view, bool json)
{
	struct findings findings = { .view = view, .nr_threads = count_threads_to_show(view) };
	int err = focus_find_ordinary(&view->focus, &view->decoder);

	view_progress(view, NULL, 0);
	err = err ?: profile_build(&findings.profile, &view->decoder.calls, &view->focus);
	if (!err && findings.nr_threads)
		err = recent_calls_find(&view->decoder, &findings.recent);
	if (!err) {
		findings.nr_differences = outline_differences(&findings.profile, findings.differences,
							      MAX_DIFFERENCES);
		(json ? findings_print_json : findings_print)(&findings);
		err = flush_result();
	}
	if (!err && findings.profile.tree.truncated)
		warning(TREE_TRUNCATED);
	profile_free(&findings.profile);
	free(findings.recent);
	return err;
}

int report_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[FILE]",
		.doc = "Say where the time of the triggering call went, or for a crash or a hang, "
		       "where the threads were."
		       "\vFILE is perf.data by default. perf 6.1 or later decodes it.",
		.children = view_children,
	};
	struct request request = { 0 };
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &request))
		return EXIT_USAGE;
	err = privileges_drop(NULL);
	if (!err)
		err = view_decode(&request.view);
	if (!err)
		err = report(&request.view, request.json);
	return view_close(&request.view, err);
}
