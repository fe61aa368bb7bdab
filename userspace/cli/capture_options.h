/* SPDX-License-Identifier: GPL-2.0 */
/* The options that record and snapshot share. */
#ifndef PTCAP_CLI_CAPTURE_OPTIONS_H
#define PTCAP_CLI_CAPTURE_OPTIONS_H

#include <argp.h>

#include "record/events/options.h"

/* The reader's own failure, as for timeout(1) */
#define EXIT_READER_FAILED 125

/* A command's own options take argp keys from here on. */
#define OPTION_OWN 512

struct capture_request {
	struct capture_options options;
	const char *event;
	bool no_cache;
	/* An optional last check of the parsed options. It refuses them with fail(). */
	int (*check)(const struct capture_options *options);
};

/* For a command's argp.children. Its input is a struct capture_request. */
extern const struct argp_child capture_children[];

/* If @err is an error, print it as one of @option's, and exit as for wrong usage. */
void check_option(const char *option, int err);

/* These parse a whole number from 0 to @max. option_number() exits if it is none. */
int parse_count(const char *text, uint64_t max, uint64_t *count);
uint64_t option_number(const char *option, const char *text, uint64_t max);

/* Parse the command line into @request, which has the command's defaults, and capture. */
int run_capture(const struct argp *argp, int argc, char **argv, struct capture_request *request);

/* As snapshot_command(), with @check for the request */
int run_snapshot(int argc, char **argv, int (*check)(const struct capture_options *options));

#endif
