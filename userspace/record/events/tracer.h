/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events of a capture, and their rings. */
#ifndef PTCAP_RECORD_EVENTS_TRACER_H
#define PTCAP_RECORD_EVENTS_TRACER_H

#include "record/events/options.h"
#include "record/events/rings.h"
#include "symbols/filter.h"

struct tracer {
	const struct capture_options *options;
	struct perf_event_attr trace_attr, tracking_attr;
	struct address_filters filters;
	uint64_t buffer;
	/* The first @nr_traced have a trace. */
	struct cpu_rings *cpus;
	size_t nr_cpus, nr_traced;
	/*
	 * A per-task capture follows these: those that were named, or the command, and their
	 * descendants.
	 */
	struct number_set pids;
	pid_t first_pid;	/* -1 if CPU-wide */
	_Atomic bool ended;	/* tracer_enable() has turned it off */
	bool paused;

	/* private */
	int cgroup;		/* its directory, or -1 */
	size_t nr_trace_events;
	struct number_set examined;
};

/*
 * Open the events on their targets; @command is the forked COMMAND, and @cgroup the
 * directory of -G or -1. A command is traced from its exec, anything else from
 * tracer_enable(). Close it also on failure.
 */
int tracer_open(struct tracer *tracer, const struct capture_options *options, pid_t command,
		int cgroup);
void tracer_enable(struct tracer *tracer, bool on);

/* Trace another cgroup from now on. The rings are new, so read what the old ones have first. */
int tracer_move(struct tracer *tracer, int cgroup);

/* This leaves no gap, and the sideband goes on, so that it is known who runs at the resumption. */
int tracer_pause(struct tracer *tracer, bool paused);

void tracer_close(struct tracer *tracer);

/* Returns perf's clock, or 0 if that does not run on the TSC. */
uint64_t tracer_now(const struct tracer *tracer);

/* Returns where the names in triggers and filters are looked up. */
struct symbol_scope tracer_scope(const struct tracer *tracer);

#endif
