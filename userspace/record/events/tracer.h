/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf events of a capture, and their rings. With tracking.h and rings.h, this is all that
 * the rest of the reader knows of how a target is followed.
 */
#ifndef PTCAP_RECORD_EVENTS_TRACER_H
#define PTCAP_RECORD_EVENTS_TRACER_H

#include "perfdata/timing.h"
#include "record/events/options.h"
#include "record/events/rings.h"
#include "symbols/filter.h"

/* Only the code in record/events/ writes to this structure. */
struct tracer {
	const struct capture_options *options;
	struct ledger *ledger;
	struct perf_event_attr trace_attr, tracking_attr;
	struct address_filters filters;
	uint64_t buffer;
	/* The first @nr_traced have a trace. A CPU that has never been online may have no events. */
	struct cpu_rings *cpus;
	size_t nr_cpus, nr_traced;
	/*
	 * The processes that were named, or the command. Attaching per-task events adds their
	 * descendants.
	 */
	struct number_set pids;
	pid_t first_pid;	/* -1 with -a, -C or -G */
	/* Whether the module follows the target. If so, @log_size is the size of each CPU's log. */
	bool is_following;
	struct module_log *news;
	size_t log_size;
	/* Whether the kernel may swap the events of processes below the children of @pids */
	bool may_swap;
	_Atomic bool ended;	/* tracer_enable() has turned it off */

	/* private */
	struct hotplug *hotplug;
	struct number_set returned;	/* the CPUs that wait for tracer_renew_cpus() */
	size_t nr_trace_events;
	uint64_t missed_tasks, tasks_checked_at;
	uint64_t time_zero, clock_checked_at;
};

static inline bool tracer_is_cpu_wide(const struct tracer *tracer)
{
	return tracer->is_following || traces_cpus(tracer->options);
}

/*
 * Open the events on their targets; @command is the forked COMMAND. A command is traced from
 * its exec, anything else from tracer_enable(). What it cannot follow goes into @ledger.
 * Free *@tracer also on failure.
 */
int tracer_open(struct tracer **tracer, const struct capture_options *options, pid_t command,
		struct ledger *ledger);
void tracer_free(struct tracer *tracer);

/* Enable or disable the trace events, one by one. freeze.c holds the trace still meanwhile. */
void tracer_enable(struct tracer *tracer, bool on);

/*
 * CPU-wide events die with their CPU. The descriptor becomes readable when that may have happened,
 * and tracer_check_cpus() returns 1 if it has. tracer_renew_cpus() opens them anew and enters the
 * gap; no other thread may use the rings meanwhile.
 */
int tracer_cpus_fd(const struct tracer *tracer);
int tracer_check_cpus(struct tracer *tracer);
void tracer_renew_cpus(struct tracer *tracer);

/*
 * A suspend to memory or disk moves the TSC against perf's clock. Call this before
 * tracer_check_cpus(). If the TSC has moved, it brings tracer_timing() up to date, and returns a
 * time before the suspend. Otherwise it returns 0.
 */
uint64_t tracer_check_clock(struct tracer *tracer);

/* Report the threads that the module has had no memory for since the last call. */
int tracer_check_tasks(struct tracer *tracer);

/* These tell how perf's clock follows from the TSC. */
const struct perf_event_mmap_page *tracer_clock_page(const struct tracer *tracer);
struct trace_timing tracer_timing(const struct tracer *tracer);

/* Returns perf's clock, or 0 if that does not run on the TSC. */
uint64_t tracer_now(const struct tracer *tracer);

/* Returns where the names in triggers and filters are looked up. */
struct symbol_scope tracer_scope(const struct tracer *tracer);

#endif
