// SPDX-License-Identifier: GPL-2.0
/* ptcap report: where the time of the triggering call went, or where the threads were. */
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/print.h"
#include "util/error.h"
#include "util/privileges.h"

enum { OPTION_JSON = OPTION_OF_VIEW_COMMAND, OPTION_FULL };

struct request {
	struct view view;
	bool json, full;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{ "full", OPTION_FULL, NULL, 0, "Print the whole tree and stacks, and whole names", 0 },
	{ 0 }
};

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->view;
	else if (key == OPTION_JSON)
		request->json = true;
	else if (key == OPTION_FULL)
		request->full = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int report(struct request *request)
{
	struct findings findings;
	int err = findings_build(&findings, &request->view);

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
		err = report(&request);
	return view_close(&request.view, err);
}
