/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked of record or snapshot. */
#ifndef PTCAP_CAPTURE_OPTIONS_H
#define PTCAP_CAPTURE_OPTIONS_H

#include "capture/event.h"
#include "trigger/triggers.h"
#include "util/numbers.h"

#define DEFAULT_BUFFER	(4ULL << 20)
#define MAX_BUFFER	(2ULL << 30)

struct capture_options {
	char *const *argv;		/* the reader's own, for the file */
	char *const *command;		/* NULL if there is none */
	struct number_set pids, cpus;
	bool all_cpus;

	struct trace_event event;
	uint64_t buffer;		/* a power of two, or 0 for the default */
	const char **filters;
	size_t nr_filters;
	struct triggers *triggers;	/* and windows */
	bool lossless;
	uint32_t hold_ms;

	const char *output;
	const char *cache;		/* of build IDs, or NULL */
	uint64_t max_size;
	bool strict;
	int ready_fd;			/* or -1 */

	bool snapshots;
	const char **specs;
	size_t nr_specs;
	uint64_t max_snapshots, after_ns;
	bool exit_snapshot, switch_output, call_stack, jit;
};

static inline bool traces_cpus(const struct capture_options *options)
{
	return options->all_cpus || options->cpus.count;
}

/* Otherwise a COMMAND only sets the duration. */
static inline bool traces_command(const struct capture_options *options)
{
	return !traces_cpus(options) && !options->pids.count;
}

#endif
