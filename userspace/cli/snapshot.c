// SPDX-License-Identifier: GPL-2.0
/* ptcap snapshot: trace into a ring, and write what it holds when something happens. */
#include <errno.h>
#include <limits.h>

#include "cli/capture_options.h"
#include "cli/commands.h"
#include "probes/bpf/cookie.h"
#include "util/array.h"
#include "util/error.h"

enum {
	OPTION_TRIGGER = OPTION_OWN, OPTION_MAX_SNAPSHOTS, OPTION_NO_EXIT_SNAPSHOT, OPTION_ROTATE_EARLIER,
	OPTION_SWITCH_OUTPUT, OPTION_CALL_STACK, OPTION_AFTER, OPTION_JIT, OPTION_MAX_FILES,
	OPTION_MIN_INTERVAL, OPTION_ON_SNAPSHOT, OPTION_SAVE,
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "Snapshots:", 3 },
	{ "trigger", OPTION_TRIGGER, "SPEC", 0, "Take one when SPEC fires; see below", 0 },
	{ "save", OPTION_SAVE, "VALUE", 0,
	  "Keep arg1 to arg6 or ret of the call that fired; add /u, /x, or /s for a string", 0 },
	{ "max-snapshots", OPTION_MAX_SNAPSHOTS, "N", 0,
	  "Finish after N trigger hits (1); 0 for no limit", 0 },
	{ "no-exit-snapshot", OPTION_NO_EXIT_SNAPSHOT, NULL, 0,
	  "Take none at the end, even if none was taken before", 0 },
	{ "switch-output", OPTION_SWITCH_OUTPUT, NULL, 0,
	  "Write each to its own FILE.TIMESTAMP", 0 },
	{ "switch-max-files", OPTION_MAX_FILES, "N", 0, "Keep only the newest N of those", 0 },
	{ "rotate-earlier", OPTION_ROTATE_EARLIER, NULL, 0,
	  "Apply the limits to what earlier runs and --on-snapshot have left there too", 0 },
	{ "min-interval", OPTION_MIN_INTERVAL, "DURATION", 0,
	  "Pass over, and count, the hits that come so soon after their trigger fired", 0 },
	{ "on-snapshot", OPTION_ON_SNAPSHOT, "COMMAND", 0,
	  "Run it with sh -c after each, with the file's name in $PTCAP_FILE", 0 },
	{ "call-stack", OPTION_CALL_STACK, NULL, 0,
	  "Store the call stack of the thread that fired, or else of all, from the LBR", 0 },
	{ "after", OPTION_AFTER, "DURATION", 0, "Go on tracing for so long after a trigger", 0 },
	{ "jit", OPTION_JIT, NULL, 0, "Save generated code, so that the trace decodes through it", 0 },
	{ 0 }
};

static int check_together(const struct capture_options *chosen)
{
	if (chosen->after_ns && !chosen->nr_specs)
		return fail(EINVAL, "--after: it counts from a trigger; add --trigger");
	if (chosen->rotate_earlier && !chosen->switch_output)
		return fail(EINVAL, "--rotate-earlier is for --switch-output; add that");
	if (chosen->max_files && !chosen->switch_output)
		return fail(EINVAL, "--switch-max-files is for --switch-output; add that");
	return triggers_check(chosen->triggers);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct capture_request *request = state->input;
	struct capture_options *chosen = &request->options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
		return 0;
	case OPTION_TRIGGER:
		check_option(NULL, triggers_add(chosen->triggers, arg));
		*ARRAY_APPEND(chosen->specs, chosen->nr_specs) = arg;
		return 0;
	case OPTION_SAVE:
		check_option(NULL, triggers_save(chosen->triggers, arg));
		return 0;
	case OPTION_MAX_SNAPSHOTS:
		chosen->max_snapshots = option_number("--max-snapshots", arg, INT_MAX);
		return 0;
	case OPTION_NO_EXIT_SNAPSHOT:
		chosen->exit_snapshot = false;
		return 0;
	case OPTION_SWITCH_OUTPUT:
		chosen->switch_output = true;
		return 0;
	case OPTION_ROTATE_EARLIER:
		chosen->rotate_earlier = true;
		return 0;
	case OPTION_CALL_STACK:
		chosen->call_stack = true;
		return 0;
	case OPTION_JIT:
		chosen->jit = true;
		return 0;
	case OPTION_AFTER:
		check_option("--after", parse_duration(arg, MAX_DURATION_NS, &chosen->after_ns));
		return 0;
	case OPTION_MAX_FILES:
		chosen->max_files = option_number("--switch-max-files", arg, INT_MAX);
		return 0;
	case OPTION_MIN_INTERVAL:
		check_option("--min-interval",
			     parse_duration(arg, MAX_DURATION_NS, &chosen->min_interval_ns));
		return 0;
	case OPTION_ON_SNAPSHOT:
		chosen->on_snapshot = *arg ? arg : NULL;
		return 0;
	case ARGP_KEY_END:
		check_option(NULL, check_together(chosen));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int run_snapshot(int argc, char **argv, int (*check)(const struct capture_options *options))
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[--] [COMMAND...]",
		.doc = "Keep the latest trace in a ring, and write it when a trigger fires."
		       "\vSPEC is one of:\n"
		       "  call:FUNC                    on entry\n"
		       "  slow:DURATION:FUNC           on return from a call that took longer\n"
		       "  stuck:DURATION:FUNC          while a call is still running after that\n"
		       "  span:DURATION:FROM..TO       on entry to TO, so long after FROM\n"
		       "  usdt:PROVIDER:NAME[@BINARY]  at a USDT probe\n"
		       "  tracepoint:CATEGORY:NAME     at a tracepoint\n"
		       "  crash                        on a signal that dumps core, or a fatal fault\n"
		       "  signal:NAME                  on delivery of that signal\n"
		       "  bpf:FILE.o                   when that program calls ptcap_freeze()\n\n"
		       "The DURATION of slow: and span: can be a percentile of the calls, such as "
		       "p99.9. FROM and TO can be usdt:PROVIDER:NAME.\n\n"
		       "SIGUSR2 takes a snapshot at any time. With another target, a COMMAND only "
		       "sets the duration. The exit status is COMMAND's, or 125 if ptcap fails.",
		.children = capture_children,
	};
	struct capture_request request = {
		.options = { .snapshots = true, .max_snapshots = 1, .exit_snapshot = true },
		.check = check,
	};

	return run_capture(&argp, argc, argv, &request);
}

int snapshot_command(int argc, char **argv)
{
	return run_snapshot(argc, argv, NULL);
}
