// SPDX-License-Identifier: GPL-2.0
/* ptcap report: where the time of the triggering call went, or where the threads were. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/groups.h"
#include "cli/print.h"
#include "cli/survey.h"
#include "util/array.h"
#include "util/error.h"
#include "util/privileges.h"

enum { OPTION_JSON = OPTION_OF_VIEW_COMMAND, OPTION_FULL };

struct request {
	struct view view;
	bool json, full;
	char **paths;
	size_t nr_paths;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ "full", OPTION_FULL, NULL, 0, "Print the whole tree and stacks, and whole names", 0 },
	{ 0 }
};

static bool wants_groups(const struct request *request)
{
	return request->nr_paths > 1 || (request->nr_paths && survey_is_directory(request->paths[0]));
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->view;
	else if (key == OPTION_JSON)
		request->json = true;
	else if (key == OPTION_FULL)
		request->full = true;
	else if (key == ARGP_KEY_ARG)
		request->view.path = *ARRAY_APPEND(request->paths, request->nr_paths) = arg;
	else if (key == ARGP_KEY_END && (request->view.snapshot || request->view.all) &&
		 wants_groups(request))
		argp_error(state, "--snapshot and --all are for only one file");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int report(struct request *request)
{
	struct findings findings;
	int err = view_decode(&request->view);

	if (err)
		return err;
	err = findings_build(&findings, &request->view);
	findings.full = request->full;
	if (!err && request->json)
		err = findings_print_json(&findings);
	else if (!err)
		findings_print(&findings);
	if (!err)
		err = flush_result();
	if (!err && findings.profile.tree.truncated)
		warning(TREE_TRUNCATED);
	findings_free(&findings);
	return err;
}

int report_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[FILE|DIRECTORY]...",
		.doc = "Say where the time of the triggering call went, or for a crash or a hang, "
		       "where the threads were."
		       "\vFILE is perf.data by default. perf 6.1 or later decodes it. The snapshots of "
		       "a DIRECTORY, or of several files, are grouped by cause.",
		.children = view_children,
	};
	struct request request = { 0 };
	int err;

	if (argp_parse(&argp, argc, argv, 0, NULL, &request))
		return EXIT_USAGE;
	err = privileges_drop(NULL);
	if (!err && wants_groups(&request))
		err = groups_report(request.paths, request.nr_paths, request.json, request.full);
	else if (!err)
		err = report(&request);
	free(request.paths);
	return view_close(&request.view, err);
}
