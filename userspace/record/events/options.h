/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked of record or snapshot. */
#ifndef PTCAP_RECORD_EVENTS_OPTIONS_H
#define PTCAP_RECORD_EVENTS_OPTIONS_H

#include "probes/triggers.h"
#include "record/events/delay.h"
#include "record/events/event.h"
#include "util/numbers.h"

#define DEFAULT_BUFFER	(4ULL << 20)
#define MAX_BUFFER	(2ULL << 30)
#define DEFAULT_MAX_CACHE (16ULL << 30)

struct capture_options {
	char *const *argv;		/* the reader's own, for the file */
	char *const *command;		/* NULL if there is none */
	struct number_set pids, cpus;
	struct number_set tids;		/* if there are any, @pids are their processes */
	bool all_cpus;
	char *cgroup;			/* its whole path, or NULL */
	struct delay delay;
	int control_fd, ack_fd;		/* or -1 */

	struct trace_event event;
	uint64_t buffer;		/* a power of two, or 0 for the default */
	const char **filters;
	size_t nr_filters;
	struct triggers *triggers;	/* and windows */
	bool lossless;
	uint32_t hold_ms;

	const char *output;
	const char *cache;		/* of build IDs, or NULL */
	uint64_t max_size, max_cache;
	bool strict, quiet;
	int ready_fd;			/* or -1 */

	bool snapshots;
	const char **specs;
	size_t nr_specs;
	uint64_t max_snapshots, max_files, after_ns, min_interval_ns;
	const char *on_snapshot;
	bool exit_snapshot, switch_output, rotate_earlier, call_stack, jit;
};

/*
 * Whether whole CPUs are traced. With -G they are not: -C only limits where the cgroup is traced.
 */
static inline bool traces_cpus(const struct capture_options *options)
{
	return !options->cgroup && (options->all_cpus || options->cpus.count);
}

/* Whether the COMMAND is the target. If it is not, it only sets the duration. */
static inline bool traces_command(const struct capture_options *options)
{
	return !traces_cpus(options) && !options->cgroup && !options->pids.count;
}

#endif
