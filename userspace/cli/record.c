// SPDX-License-Identifier: GPL-2.0
/* ptcap record: stream the whole trace to a file. */
#include <errno.h>

#include "cli/capture_options.h"
#include "cli/commands.h"
#include "util/clock.h"
#include "util/error.h"

#define MAX_HOLD_MS	(24 * 3600 * 1000)

enum { OPTION_LOSSLESS = OPTION_OWN, OPTION_HOLD_TIMEOUT };

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "When the reader falls behind:", 3 },
	{ "lossless", OPTION_LOSSLESS, NULL, 0, "Hold a thread until the buffer has room", 0 },
	{ "hold-timeout", OPTION_HOLD_TIMEOUT, "DURATION", 0,
	  "Give up a hold after so long, and leave a gap (10s)", 0 },
	{ 0 }
};

static int parse_timeout(const char *text, uint32_t *hold_ms)
{
	uint64_t ns = 0;
	int err = parse_duration(text, (uint64_t)MAX_HOLD_MS * NS_PER_MS, &ns);

	if (err == -ERANGE || (!err && ns < NS_PER_MS))
		err = fail(ERANGE, "'%s' is not between 1ms and 24h", text);
	*hold_ms = ns / NS_PER_MS;
	return err;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct capture_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
		return 0;
	case OPTION_LOSSLESS:
		request->options.lossless = true;
		return 0;
	case OPTION_HOLD_TIMEOUT:
		check_option("--hold-timeout", parse_timeout(arg, &request->options.hold_ms));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int record_command(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[--] [COMMAND...]",
		.doc = "Write all of a trace to a file that perf decodes."
		       "\vWith another target, a COMMAND only sets the duration. The exit status is "
		       "COMMAND's, or 125 if ptcap fails.",
		.children = capture_children,
	};
	struct capture_request request = { 0 };

	return run_capture(&argp, argc, argv, &request);
}
