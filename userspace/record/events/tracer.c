// SPDX-License-Identifier: GPL-2.0
/* Each thread that exists gets events on every CPU, and those that come later inherit them. */
#include "record/events/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "libptcap/pmu.h"
#include "record/events/attrs.h"
#include "util/array.h"
#include "util/control.h"
#include "util/error.h"
#include "util/process.h"

/* So many descriptors are kept for binaries, probes, files and draining threads. */
#define SPARE_FILES 256

/* A program that never stops starting threads ends these loops by their count alone. */
#define MAX_ATTACH_ROUNDS 32
#define MAX_ENABLE_ROUNDS 10

struct symbol_scope tracer_scope(const struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;

	return (struct symbol_scope){ .pids = options->pids.items, .nr_pids = options->pids.count,
				      .command = options->command ? options->command[0] : NULL };
}

/* The usual soft limit is for select(2)'s sake. A COMMAND was forked with it already. */
static int allow_files(const struct tracer *tracer, size_t threads)
{
	rlim_t needed = threads * tracer->nr_cpus * (2 + tracer->options->event.builtin);
	struct rlimit limit;

	needed += SPARE_FILES;
	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < needed &&
	    !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ needed, needed }))
		return 0;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max >= needed || threads == 1)
		return 0;
	return fail(EMFILE, "attaching to %zu threads on %zu CPUs takes %lu open files, and the "
		    "hard limit is %lu; raise it with 'ulimit -Hn', or start the program "
		    "under ptcap",
		    threads, tracer->nr_cpus, needed, limit.rlim_max);
}

static int open_failed(const struct tracer *tracer, int err, const struct perf_event_attr *attr,
		       pid_t tid)
{
	/* The kernel gives cgroups perf's controller only once some other has been enabled. */
	if (err == -ENOENT && tracer->cgroup >= 0)
		return fail(ENOENT, "%s is gone, or lacks perf's controller; to add that: echo +pids | "
			    "sudo tee /sys/fs/cgroup/cgroup.subtree_control", tracer->options->cgroup);
	return err == -ESRCH ? err : diagnose_open(-err, tracer->options->event.pmu, attr, tid);
}

static int open_on_target(const struct tracer *tracer, const struct perf_event_attr *attr, pid_t tid,
			  int cpu)
{
	return tracer->cgroup >= 0 ? pmu_open_cgroup_event(attr, tracer->cgroup, cpu) :
				     pmu_open_event(attr, tid, cpu);
}

static int add_to_ring(const struct tracer *tracer, struct ring *ring, int fd)
{
	int err = ring_add_event(ring, fd);

	if (err && ring->nr_fds == 1)
		return diagnose_mmap(-err, tracer->options->event.pmu, tracer->nr_cpus,
				     attrs_overhead, tracer->buffer);
	return err ? fail(-err, "cannot join an event to its CPU's buffer: %m") : 0;
}

static int add_event(const struct tracer *tracer, const struct cpu_rings *rings, struct ring *ring,
		     const struct perf_event_attr *attr, pid_t tid)
{
	int fd = pmu_open_event(attr, tid, rings->cpu);

	return fd < 0 ? open_failed(tracer, fd, attr, tid) : add_to_ring(tracer, ring, fd);
}

static int add_trace_event(struct tracer *tracer, struct cpu_rings *rings, pid_t tid)
{
	struct perf_event_attr attr = tracer->trace_attr, switches = attrs_dummy(tracer);
	bool builtin = tracer->options->event.builtin;
	const char *filters = tracer->filters.for_kernel;
	int fd, err;

	/* A full buffer disables an event of intel_pt, and its switches would go unseen. */
	attr.context_switch = !builtin;
	switches.context_switch = 1;
	switches.inherit = attr.inherit;
	fd = open_on_target(tracer, &attr, tid, rings->cpu);
	if (fd == -EBUSY && tid >= 0 && rings->trace.nr_fds)
		return -EEXIST;
	if (fd < 0)
		return open_failed(tracer, fd, &attr, tid);

	tracer->nr_trace_events++;
	err = add_to_ring(tracer, &rings->trace, fd);
	if (!err && filters && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filters))
		err = fail(errno, "the kernel refused the filter '%s': %m",
			   tracer->filters.for_decoder);
	return err || !builtin ? err : add_event(tracer, rings, &rings->trace, &switches, tid);
}

/*
 * A thread that is born meanwhile may have inherited events. If it has the trace
 * event, which the kernel refuses to double, then it has the one opened before.
 * A thread that -t leaves out is still tracked, since it may map code for the others.
 */
static int attach_thread(struct tracer *tracer, pid_t tid, bool may_have_inherited)
{
	const struct number_set *chosen = &tracer->options->tids;
	bool traced = !chosen->count || number_set_has(chosen, tid);

	for (struct cpu_rings *rings = tracer->cpus; rings < tracer->cpus + tracer->nr_cpus; rings++) {
		int fd = open_on_target(tracer, &tracer->tracking_attr, tid, rings->cpu), err = 0;

		if (fd < 0)
			return open_failed(tracer, fd, fd == -EACCES ? &tracer->trace_attr :
								       &tracer->tracking_attr, tid);
		if (traced && rings < tracer->cpus + tracer->nr_traced)
			err = add_trace_event(tracer, rings, tid);
		if (err)
			close(fd);
		else
			err = add_to_ring(tracer, &rings->tracking, fd);
		if (err == -EEXIST && !may_have_inherited)
			return open_failed(tracer, -EBUSY, &tracer->trace_attr, tid);
		if (err && err != -EEXIST)
			return err;
	}
	return 0;
}

static struct number_set list_threads(struct tracer *tracer)
{
	if (tracer->trace_attr.inherit)
		process_add_descendants(&tracer->pids, &tracer->examined);
	return process_threads(&tracer->pids);
}

/* Attaches to the threads that are not in @seen, and tells whether one had ended by its turn. */
static int attach_new_threads(struct tracer *tracer, struct number_set *seen, bool *missed)
{
	struct number_set tids = list_threads(tracer);
	bool first = !seen->count;
	size_t count = 0;
	int err;

	for (size_t i = 0; i < tids.count; i++)
		if (number_set_add(seen, tids.items[i]))
			tids.items[count++] = tids.items[i];
	err = allow_files(tracer, tracer->cpus[tracer->nr_cpus - 1].tracking.nr_fds + count);
	for (size_t i = 0; !err && i < count; i++) {
		err = attach_thread(tracer, tids.items[i], !first);
		*missed |= err == -ESRCH;
		if (err == -ESRCH)
			err = 0;
	}
	free(tids.items);
	return err;
}

/*
 * A thread that we missed, or that had no events yet, may have started others that have none.
 * Once a round meets neither, every later thread inherits them. One more round is for a
 * thread that was being forked all the while, which /proc does not list.
 */
static int attach_processes(struct tracer *tracer)
{
	int err = 0, clean_rounds = 0, needed = tracer->trace_attr.inherit ? 2 : 1;
	struct number_set seen = { 0 };

	for (int round = 0; !err && clean_rounds < needed && round < MAX_ATTACH_ROUNDS; round++) {
		size_t before = tracer->nr_trace_events;
		bool missed = false;

		err = attach_new_threads(tracer, &seen, &missed);
		if (tracer->nr_trace_events > before)
			clean_rounds = 0;
		else if (!missed || clean_rounds || !tracer->trace_attr.inherit)
			clean_rounds++;
	}
	free(seen.items);
	if (!err && !tracer->cpus[tracer->nr_cpus - 1].trace.page)
		err = -ESRCH;
	if (!err && !clean_rounds)
		warning("threads start and end faster than they can be attached to, so some may "
			"go untraced; use -G or -a, or start the program under ptcap");
	return err;
}

/* The kernel patches itself on any CPU, and in any task. Who can read its text may see that. */
static int track_kernel_text(struct tracer *tracer)
{
	struct perf_event_attr attr = attrs_dummy(tracer);
	int err = 0;

	attr.disabled = attr.enable_on_exec = attr.inherit = 0;
	attr.ksymbol = attr.text_poke = 1;
	for (size_t i = 0; !err && tracer->options->event.kernel && i < tracer->nr_cpus; i++) {
		int fd = pmu_open_event(&attr, -1, tracer->cpus[i].cpu);

		if (fd == -EACCES)
			break;
		if (fd == -ENODEV)
			continue;
		err = fd < 0 ? open_failed(tracer, fd, &attr, -1) :
			       add_to_ring(tracer, &tracer->cpus[i].tracking, fd);
	}
	return err;
}

static int guard_rings(const struct tracer *tracer)
{
	int err = 0;

	for (size_t i = 0; !err && i < tracer->nr_traced; i++)
		err = control_guard_ring(tracer->cpus[i].trace.page) ?:
		      control_guard_ring(tracer->cpus[i].tracking.page);
	return err;
}

/* The time of a cgroup's event runs only with the cgroup, so another shows that the CPU is there. */
static int attach_cpus(struct tracer *tracer)
{
	struct perf_event_attr attr = attrs_dummy(tracer);
	int err = 0;

	attr.disabled = 0;
	attr.wakeup_watermark = tracer->tracking_attr.wakeup_watermark;
	for (size_t i = 0; !err && tracer->options->cgroup && i < tracer->nr_cpus; i++)
		err = add_event(tracer, &tracer->cpus[i], &tracer->cpus[i].tracking, &attr, -1);
	return err ?: attach_thread(tracer, -1, false);
}

int tracer_open(struct tracer *tracer, const struct capture_options *options, pid_t command,
		int cgroup)
{
	int err;

	*tracer = (struct tracer){ .options = options, .first_pid = -1, .cgroup = cgroup };
	if (traces_command(options))
		number_set_add(&tracer->pids, command);
	for (size_t i = 0; i < options->pids.count; i++)
		number_set_add(&tracer->pids, options->pids.items[i]);
	if (tracer->pids.count)
		tracer->first_pid = tracer->pids.items[0];

	err = attrs_plan(tracer) ?: allow_files(tracer, 1);
	if (err)
		return err;
	err = traces_cpus(options) ? attach_cpus(tracer) :
	      options->pids.count ? attach_processes(tracer) :
				    attach_thread(tracer, tracer->first_pid, false);
	if (err == -ESRCH)
		return fail(ESRCH, "process %d ended before it could be traced", tracer->first_pid);
	if (!err && !tracer->cpus[0].trace.page->cap_user_time_zero)
		warning("the kernel's clock does not run on the TSC, so perf cannot tell which "
			"thread ran when; see 'dmesg | grep -i tsc'");
	if (!err && options->lossless)
		err = guard_rings(tracer);
	return err ?: track_kernel_text(tracer);
}

static void switch_events(const struct tracer *tracer, bool on)
{
	for (size_t i = 0; i < tracer->nr_traced; i++)
		ring_enable(&tracer->cpus[i].trace, on);
}

/*
 * A fork that overlaps PERF_EVENT_IOC_ENABLE can leave the child's event disabled, and those of
 * its descendants. Opening an event on a thread waits until its fork has linked the child's
 * events to ours, so that enabling again reaches them. The child may be forking by then.
 */
static void enable_stragglers(struct tracer *tracer)
{
	const struct perf_event_attr attr = attrs_dummy(tracer);
	struct number_set seen = { 0 };
	bool any_new = true;

	for (int round = 0; any_new && round < MAX_ENABLE_ROUNDS; round++) {
		struct number_set tids = list_threads(tracer);

		any_new = false;
		for (size_t i = 0; i < tids.count; i++) {
			int fd = pmu_open_event(&attr, tids.items[i], -1);

			if (fd >= 0)
				close(fd);
			any_new |= number_set_add(&seen, tids.items[i]);
		}
		free(tids.items);
		switch_events(tracer, true);
	}
	free(seen.items);
}

/*
 * The events are switched one by one, so the trace stands still meanwhile. Or a thread
 * could go from a CPU that traces to one that does not and back, leaving a hole. At the
 * start that takes a freeze, since -D or a user's BPF program may have paused it.
 */
void tracer_enable(struct tracer *tracer, bool on)
{
	uint64_t stopped = 0;

	if (!tracer->options->event.builtin)
		control_perform_once(on ? PTCAP_VERB_FREEZE : PTCAP_VERB_PAUSE, &stopped);
	tracer->ended = !on;
	switch_events(tracer, on);
	if (on && tracer->trace_attr.inherit)
		enable_stragglers(tracer);
	if (stopped)
		control_perform_once(on ? PTCAP_VERB_THAW : PTCAP_VERB_RESUME, NULL);
}

static int attach_anew(struct tracer *tracer, int cgroup)
{
	for (size_t i = 0; i < tracer->nr_cpus; i++) {
		ring_reset(&tracer->cpus[i].trace);
		ring_reset(&tracer->cpus[i].tracking);
	}
	tracer->cgroup = cgroup;
	tracer->tracking_attr.disabled = cgroup < 0;
	return attach_cpus(tracer) ?: track_kernel_text(tracer);
}

/* A CPU can have only one trace event, and a ring lives no longer than its first event. */
int tracer_move(struct tracer *tracer, int cgroup)
{
	int err = attach_anew(tracer, cgroup);

	/* The cgroup is gone again. Events that are never enabled keep the rings in being. */
	if (err == -ENOENT)
		return attach_anew(tracer, -1);
	if (!err && tracer->paused)
		err = tracer_pause(tracer, true);
	if (!err)
		tracer_enable(tracer, true);
	return err;
}

int tracer_pause(struct tracer *tracer, bool paused)
{
	tracer->paused = paused;
	return control_perform_once(paused ? PTCAP_VERB_PAUSE : PTCAP_VERB_RESUME, NULL);
}

uint64_t tracer_now(const struct tracer *tracer)
{
	return ring_time_now(&tracer->cpus[0].trace);
}

void tracer_close(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->nr_cpus; i++) {
		ring_close(&tracer->cpus[i].trace);
		ring_close(&tracer->cpus[i].tracking);
	}
	address_filters_free(&tracer->filters);
	free(tracer->cpus);
	free(tracer->pids.items);
	free(tracer->examined.items);
	*tracer = (struct tracer){ 0 };
}
