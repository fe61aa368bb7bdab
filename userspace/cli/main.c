// SPDX-License-Identifier: GPL-2.0
/* Finds the command, and hands it the rest of the command line. */
#include <argp.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "util/array.h"
#include "util/error.h"

const char *argp_program_version = "ptcap " PTCAP_VERSION;

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "check", check_command, "Say whether this user can trace here, and if not, why" },
	{ "list", list_command, "List the functions and USDT probes that a trigger can name" },
	{ "record", record_command, "Write all of a trace to a file" },
	{ "snapshot", snapshot_command, "Keep a trace in a ring, and write it on a trigger" },
	{ "service", service_command, "Keep such a ring with the settings in a file, for systemd" },
	{ "report", report_command, "Say where a slow call's time went, or what led to a crash" },
	{ "timeline", timeline_command, "Write the calls of a trace for Perfetto, or as a picture" },
	{ "info", info_command, "Show the streams, gaps and snapshots of a file" },
	{ "extract", extract_command, "Write each stream of a file as raw trace" },
	{ "trim", trim_command, "Join raw snapshots, and remove what they repeat" },
	{ NULL, NULL, NULL },
};

struct choice {
	const struct command *command;
	int index;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct choice *choice = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;

	for (const struct command *command = commands; command->name; command++)
		if (!strcasecmp(arg, command->name))
			choice->command = command;
	if (!choice->command)
		argp_error(state, "there is no command '%s'", printable(arg));
	choice->index = state->next - 1;
	state->next = state->argc;
	return 0;
}

int main(int argc, char **argv)
{
	struct argp_option options[ARRAY_SIZE(commands) + 1] = { { .doc = "Commands:" } };
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "COMMAND [ARGUMENT...]",
		.doc = "Capture Intel Processor Trace into files that perf decodes."
		       "\v'ptcap COMMAND --help' describes a command.",
	};
	struct choice choice = { 0 };
	char name[32];

	for (size_t i = 0; commands[i].name; i++)
		options[i + 1] = (struct argp_option){ .name = commands[i].name,
						       .flags = OPTION_DOC | OPTION_NO_USAGE,
						       .doc = commands[i].summary };
	setlocale(LC_CTYPE, "C.UTF-8");
	warning_set_handler(print_warning);
	argp_err_exit_status = EXIT_USAGE;
	if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice) || !choice.command)
		return EXIT_USAGE;

	snprintf(name, sizeof(name), "ptcap %s", choice.command->name);
	argv[choice.index] = name;
	return choice.command->run(argc - choice.index, argv + choice.index);
}
