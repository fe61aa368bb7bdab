// SPDX-License-Identifier: GPL-2.0
/*
 * With -a or -C, and when the module follows the target, each CPU gets its events. Otherwise each
 * thread that exists gets events on every CPU, and those that come later inherit them.
 */
#include "record/events/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <x86intrin.h>

#include "diagnose/diagnose.h"
#include "libptcap/pmu.h"
#include "probes/loader.h"
#include "record/events/attrs.h"
#include "record/events/builtin.h"
#include "record/events/follow.h"
#include "record/events/hotplug.h"
#include "util/array.h"
#include "util/compat.h"
#include "util/error.h"
#include "util/process.h"
#include "util/sysfile.h"
#include "util/verbs.h"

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

/*
 * Raise the limit on open files. The usual soft limit is low only for select(2)'s sake, and a
 * COMMAND has been forked already, so it keeps that limit.
 */
static int allow_files(const struct tracer *tracer, size_t threads)
{
	rlim_t needed = threads * tracer->nr_cpus * (2 + tracer->options->event.builtin);
	struct rlimit limit;

	needed += SPARE_FILES + (tracer->filters.nr_fds ? threads : 0);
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
	/* The thread has ended, or the CPU is offline. */
	if (err == -ESRCH || (err == -ENODEV && tid < 0))
		return err;
	return diagnose_open(-err, tracer->options->event.pmu, attr, tid);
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
	struct perf_event_attr attr = tracer->is_following ? follow_attr(tracer) : tracer->trace_attr;
	struct perf_event_attr switches;
	bool builtin = tracer->options->event.builtin;
	const char *filters = tracer->filters.for_kernel;
	int fd, err;

	if (builtin)
		switches = builtin_split_switches(tracer, &attr);
	fd = pmu_open_event(&attr, tid, rings->cpu);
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
 * A thread that was born while we attach may have inherited events. If the kernel refuses it a
 * second trace event, it has inherited one, and needs no new tracking event either. A thread that
 * -t leaves out is still tracked, since it may map code for the others.
 */
static int attach_on_cpu(struct tracer *tracer, struct cpu_rings *rings, pid_t tid,
			 bool may_have_inherited)
{
	const struct number_set *chosen = &tracer->options->tids;
	int fd = pmu_open_event(&tracer->tracking_attr, tid, rings->cpu), err = 0;

	if (fd < 0)
		return open_failed(tracer, fd,
				   fd == -EACCES ? &tracer->trace_attr : &tracer->tracking_attr, tid);
	if ((tid < 0 || !chosen->count || number_set_has(chosen, tid)) &&
	    rings < tracer->cpus + tracer->nr_traced)
		err = add_trace_event(tracer, rings, tid);
	if (!err)
		return add_to_ring(tracer, &rings->tracking, fd);
	close(fd);
	if (err != -EEXIST)
		return err;
	return may_have_inherited ? 0 : open_failed(tracer, -EBUSY, &tracer->trace_attr, tid);
}

/*
 * When a CPU switches between tasks whose events are clones, the perf core swaps their events. A
 * file's filter is then left with the address that the file has in the other process. An inherited
 * event with PERF_SAMPLE_READ forbids all swaps. Linux before 6.12 refuses that, and there an event
 * that only threads inherit at least keeps the events of @tid's own children from being clones.
 */
static int keep_filters_apart(struct tracer *tracer, pid_t tid)
{
	struct perf_event_attr attr = attrs_dummy(tracer);
	struct cpu_rings *rings = tracer->cpus;
	int fd;

	if (!tracer->filters.nr_fds || !tracer->trace_attr.inherit)
		return 0;
	attr.sample_type |= PERF_SAMPLE_READ;
	fd = pmu_open_event(&attr, tid, rings->cpu);
	if (fd >= 0)
		return add_to_ring(tracer, &rings->tracking, fd);
	if (fd != -EINVAL)
		return open_failed(tracer, fd, &attr, tid);

	tracer->may_swap = true;
	attr = attrs_dummy(tracer);
	ATTR_SET_INHERIT_THREAD(attr);
	return add_event(tracer, rings, &rings->tracking, &attr, tid);
}

static int attach_thread(struct tracer *tracer, pid_t tid, bool may_have_inherited)
{
	int err = 0;

	for (size_t i = 0; !err && i < tracer->nr_cpus; i++)
		err = attach_on_cpu(tracer, &tracer->cpus[i], tid, may_have_inherited);
	return err ?: keep_filters_apart(tracer, tid);
}

/* Attaches to the threads that are new to @walk, and tells whether one had ended by its turn. */
static int attach_new_threads(struct tracer *tracer, struct thread_walk *walk, bool is_first,
			      bool *missed)
{
	struct number_set tids = thread_walk_next(walk);
	int err = allow_files(tracer, tracer->cpus[tracer->nr_cpus - 1].tracking.nr_fds + tids.count);

	for (size_t i = 0; !err && i < tids.count; i++) {
		err = attach_thread(tracer, tids.items[i], !is_first);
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
	struct thread_walk *walk = thread_walk_new(&tracer->pids, tracer->trace_attr.inherit);

	for (int round = 0; !err && clean_rounds < needed && round < MAX_ATTACH_ROUNDS; round++) {
		size_t before = tracer->nr_trace_events;
		bool missed = false;

		err = attach_new_threads(tracer, walk, !round, &missed);
		if (tracer->nr_trace_events > before)
			clean_rounds = 0;
		else if (!missed || clean_rounds || !tracer->trace_attr.inherit)
			clean_rounds++;
	}
	thread_walk_free(walk);
	if (!err && !tracer->cpus[tracer->nr_cpus - 1].trace.page)
		err = -ESRCH;
	if (err || clean_rounds)
		return err;
	ledger_add_not_followed(tracer->ledger, -1, 0, 0);
	warning("threads start and end faster than they can be attached to, so some may "
		"go untraced; run ptcap with sudo, or start the program under it");
	return 0;
}

/*
 * The kernel patches its text on any CPU and in any task, so this event is CPU-wide. A user who may
 * not open such an event goes without it.
 */
static int track_kernel_text(struct tracer *tracer, struct cpu_rings *rings)
{
	struct perf_event_attr attr = attrs_dummy(tracer);
	int fd;

	if (!tracer->options->event.kernel)
		return 0;
	attr.disabled = attr.enable_on_exec = attr.inherit = 0;
	attr.ksymbol = attr.text_poke = 1;
	fd = pmu_open_event(&attr, -1, rings->cpu);
	if (fd == -EACCES || fd == -ENODEV)
		return 0;
	return fd < 0 ? open_failed(tracer, fd, &attr, -1) : add_to_ring(tracer, &rings->tracking, fd);
}

static int guard_rings(const struct tracer *tracer)
{
	int err = 0;

	for (size_t i = 0; !err && i < tracer->nr_traced; i++)
		err = verb_guard_ring(tracer->cpus[i].trace.page) ?:
		      verb_guard_ring(tracer->cpus[i].tracking.page);
	return err;
}

static int attach_threads(struct tracer *tracer)
{
	int err = tracer->options->pids.count ? attach_processes(tracer) :
						attach_thread(tracer, tracer->first_pid, false);

	if (err == -ESRCH)
		return fail(ESRCH, "process %d ended before it could be traced", tracer->first_pid);
	if (!err && tracer->options->lossless)
		err = guard_rings(tracer);
	for (size_t i = 0; !err && i < tracer->nr_cpus; i++)
		err = track_kernel_text(tracer, &tracer->cpus[i]);
	return err;
}

/* The new events take over the rings of any that have died. A CPU that is offline gets none. */
static int attach_cpu(struct tracer *tracer, struct cpu_rings *rings)
{
	size_t dead_traces = rings->trace.nr_fds, dead_trackers = rings->tracking.nr_fds;
	int err = attach_on_cpu(tracer, rings, -1, false);

	if (!err)
		err = track_kernel_text(tracer, rings);
	if (err)
		return err == -ENODEV ? 0 : err;
	ring_close_oldest(&rings->trace, dead_traces);
	ring_close_oldest(&rings->tracking, dead_trackers);
	return tracer->options->lossless && !dead_trackers ? verb_guard_ring(rings->tracking.page) : 0;
}

static void switch_events(const struct tracer *tracer, bool on)
{
	for (size_t i = 0; i < tracer->nr_traced; i++)
		ring_enable(&tracer->cpus[i].trace, on);
}

static int attach_cpus(struct tracer *tracer)
{
	int err = 0;

	for (size_t i = 0; !err && i < tracer->nr_cpus; i++)
		err = attach_cpu(tracer, &tracer->cpus[i]);
	if (err || !tracer->is_following)
		return err;
	err = follow_start(tracer);
	/* The module begins to trace a command at its exec. */
	if (!err && traces_command(tracer->options))
		switch_events(tracer, true);
	return err;
}

/*
 * Watch the CPUs that have CPU-wide events. With triggers that is all of them, whatever the target,
 * since the control events through which triggers reach the module are CPU-wide.
 */
static int watch_cpus(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	int err = hotplug_open(&tracer->hotplug);

	for (size_t i = 0; !err && i < tracer->nr_cpus; i++) {
		if (tracer_is_cpu_wide(tracer) || triggers_loader(options->triggers))
			hotplug_watch(tracer->hotplug, tracer->cpus[i].cpu);
		else
			hotplug_ignore(tracer->hotplug, tracer->cpus[i].cpu);
	}
	return err;
}

int tracer_open(struct tracer **result, const struct capture_options *options, pid_t command,
		struct ledger *ledger)
{
	struct tracer *tracer = xmalloc(sizeof(*tracer));
	int err;

	*result = tracer;
	*tracer = (struct tracer){ .options = options, .ledger = ledger, .first_pid = -1 };
	if (traces_command(options))
		number_set_add(&tracer->pids, command);
	for (size_t i = 0; i < options->pids.count; i++)
		number_set_add(&tracer->pids, options->pids.items[i]);
	if (tracer->pids.count)
		tracer->first_pid = tracer->pids.items[0];

	err = attrs_plan(tracer);
	if (!err)
		err = allow_files(tracer, 1);
	if (!err)
		err = watch_cpus(tracer);
	if (err)
		return err;
	err = tracer_is_cpu_wide(tracer) ? attach_cpus(tracer) : attach_threads(tracer);
	tracer->time_zero = tracer_clock_page(tracer)->time_zero;
	tracer->clock_checked_at = tracer_now(tracer);
	if (!err && !tracer->clock_checked_at)
		notice("the kernel's clock does not run on the TSC, so perf cannot tell which "
		       "thread ran when; see 'dmesg | grep -i tsc'");
	return err;
}

/* A fork locks its thread's events while it copies them, so opening one more waits for that. */
static void wait_for_forks(const struct tracer *tracer, const struct number_set *tids)
{
	const struct perf_event_attr attr = attrs_dummy(tracer);

	for (size_t i = 0; i < tids->count; i++) {
		int fd = pmu_open_event(&attr, tids->items[i], -1);

		if (fd >= 0)
			close(fd);
	}
}

/*
 * A fork reads its parent's state early, and links the child's event to ours late. So a fork that
 * overlaps PERF_EVENT_IOC_ENABLE can leave the child's event disabled, and those of its descendants.
 * Each round therefore enables the threads that it has found, waits for their forks, and enables
 * their children. Those may be forking by then, but if so the next round finds them.
 */
static void enable_inherited(struct tracer *tracer)
{
	struct thread_walk *walk = thread_walk_new(&tracer->pids, true);
	bool any_new = true;

	for (int round = 0; any_new && round < MAX_ENABLE_ROUNDS; round++) {
		struct number_set tids = thread_walk_next(walk);

		any_new = tids.count;
		if (any_new) {
			switch_events(tracer, true);
			wait_for_forks(tracer, &tids);
			switch_events(tracer, true);
		}
		free(tids.items);
	}
	thread_walk_free(walk);
}

void tracer_enable(struct tracer *tracer, bool on)
{
	tracer->ended = !on;
	if (on && tracer->trace_attr.inherit)
		enable_inherited(tracer);
	else
		switch_events(tracer, on);
}

int tracer_cpus_fd(const struct tracer *tracer)
{
	return hotplug_fd(tracer->hotplug);
}

/*
 * Note how long the target has run on each CPU that is offline. Windows lose nothing on a CPU that
 * has come back, unless that time has grown since.
 */
static void note_offline_cpus(struct tracer *tracer)
{
	struct number_set online = { 0 };

	online_cpus(&online);
	for (struct cpu_rings *rings = tracer->cpus; rings < tracer->cpus + tracer->nr_cpus; rings++) {
		uint64_t ran;

		if (number_set_has(&online, rings->cpu))
			continue;
		ran = ring_time_running(&rings->trace);
		if (!sysfile_number(1, "/sys/devices/system/cpu/cpu%d/online", rings->cpu))
			rings->ran_until_offline = ran + 1;
	}
	free(online.items);
}

int tracer_check_cpus(struct tracer *tracer)
{
	int err = hotplug_check(tracer->hotplug, tracer_now(tracer), &tracer->returned);

	if (!tracer->returned.count && !tracer_is_cpu_wide(tracer) &&
	    triggers_have_windows(tracer->options->triggers))
		note_offline_cpus(tracer);
	return err ? err : tracer->returned.count > 0;
}

static int reopen_cpu(struct tracer *tracer, struct cpu_rings *rings)
{
	struct loader *loader = triggers_loader(tracer->options->triggers);
	int err = 0;

	/* If it is offline again, its next return is noticed too. */
	if (hotplug_watch(tracer->hotplug, rings->cpu) || tracer->ended)
		return 0;
	if (loader)
		err = loader_renew_cpu(loader, rings->cpu);
	if (err || !tracer_is_cpu_wide(tracer))
		return err;
	err = attach_cpu(tracer, rings);
	ring_enable(&rings->trace, true);
	return err;
}

/* The module's log tells by itself when a member has run on a CPU that had no events. */
static bool may_have_missed(const struct tracer *tracer, const struct cpu_rings *rings)
{
	if (tracer_is_cpu_wide(tracer))
		return !rings->log;
	return triggers_have_windows(tracer->options->triggers) &&
	       ring_time_running(&rings->trace) + 1 != rings->ran_until_offline;
}

static int renew_cpu(struct tracer *tracer, struct cpu_rings *rings)
{
	const struct capture_options *options = tracer->options;
	uint64_t since = hotplug_whole_until(tracer->hotplug, rings->cpu);
	int err = reopen_cpu(tracer, rings);

	if (err)
		return err;
	if (tracer_is_cpu_wide(tracer) && !rings->log)
		rings->untracked_since = since;
	if (may_have_missed(tracer, rings))
		ledger_add(tracer->ledger, &(struct trace_gap){
			.owner = { rings->cpu, -1 }, .cause = PTCAP_GAP_CPU_HOTPLUG, .time = since,
			.duration_ns = tracer_now(tracer) - since });
	rings->ran_until_offline = 0;
	if (options->nr_specs)
		notice("CPU %d has come online, and triggers could not fire there until now", rings->cpu);
	return 0;
}

static void give_up_cpu(struct tracer *tracer, int cpu)
{
	ledger_add(tracer->ledger, &(struct trace_gap){
		.owner = { cpu, -1 }, .cause = PTCAP_GAP_CPU_HOTPLUG,
		.time = hotplug_whole_until(tracer->hotplug, cpu) });
	hotplug_ignore(tracer->hotplug, cpu);
	notice("CPU %d has come online, and has no trace or triggers until ptcap is started again", cpu);
}

/* A CPU that refuses the events, as a lesser core may, does not end the capture on the others. */
void tracer_renew_cpus(struct tracer *tracer)
{
	struct number_set *returned = &tracer->returned;

	for (struct cpu_rings *rings = tracer->cpus; rings < tracer->cpus + tracer->nr_cpus; rings++) {
		if (!number_set_has(returned, rings->cpu))
			continue;
		if (renew_cpu(tracer, rings))
			warning("%s", error_text());
		else
			number_set_remove(returned, rings->cpu);
	}
	while (returned->count)
		give_up_cpu(tracer, returned->items[--returned->count]);
}

int tracer_check_tasks(struct tracer *tracer)
{
	uint64_t since = tracer->tasks_checked_at, missed = 0;
	uint64_t options = tracer->trace_attr.config1;
	int err = 0;

	tracer->tasks_checked_at = tracer_now(tracer);
	if (!tracer->options->event.builtin && !tracer->is_following &&
	    (options & (PTCAP_LOSSLESS | PTCAP_WINDOWED | PTCAP_CALL_STACK)))
		err = verb_perform_once(PTCAP_VERB_MISSED_TASKS, &missed);
	if (missed <= tracer->missed_tasks)
		return err;
	notice("the kernel had no memory for %" PRIu64 " threads, which go without holds, windows "
	       "and call stacks", missed - tracer->missed_tasks);
	/* Such a thread is never inside a window, so nothing of it is traced. */
	if (!tracer->missed_tasks && (options & PTCAP_WINDOWED))
		ledger_add_not_followed(tracer->ledger, -1, since, 0);
	tracer->missed_tasks = missed;
	return 0;
}

const struct perf_event_mmap_page *tracer_clock_page(const struct tracer *tracer)
{
	static const struct perf_event_mmap_page no_clock;

	for (size_t i = 0; i < tracer->nr_traced; i++)
		if (tracer->cpus[i].trace.page)
			return tracer->cpus[i].trace.page;
	return &no_clock;
}

struct trace_timing tracer_timing(const struct tracer *tracer)
{
	const struct perf_event_mmap_page *page = tracer_clock_page(tracer);

	return (struct trace_timing){
		.pt_info = { [PT_INFO_TIME_SHIFT] = page->time_shift,
			     [PT_INFO_TIME_MULT] = page->time_mult,
			     [PT_INFO_TIME_ZERO] = page->time_zero,
			     [PT_INFO_CAP_USER_TIME_ZERO] = page->cap_user_time_zero },
		.config = tracer->trace_attr.config, .reference = __rdtsc(),
	};
}

uint64_t tracer_now(const struct tracer *tracer)
{
	const struct trace_timing timing = tracer_timing(tracer);

	return timing_time_of(&timing, timing.reference);
}

/*
 * The kernel does not write the page's time_zero anew after a suspend. A reset makes it do so, and
 * the count that a reset clears means nothing to a trace.
 */
static void renew_clock(const struct ring *ring)
{
	if (ring->nr_fds)
		ioctl(ring->fds[0], PERF_EVENT_IOC_RESET, 0);
}

uint64_t tracer_check_clock(struct tracer *tracer)
{
	uint64_t time_zero = tracer->time_zero, checked_at = tracer->clock_checked_at;

	if (hotplug_clock_was_set(tracer->hotplug)) {
		for (size_t i = 0; i < tracer->nr_traced; i++)
			renew_clock(&tracer->cpus[i].trace);
		tracer->time_zero = tracer_clock_page(tracer)->time_zero;
	}
	tracer->clock_checked_at = tracer_now(tracer);
	return tracer->time_zero == time_zero ? 0 : checked_at;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	for (size_t i = 0; i < tracer->nr_cpus; i++)
		cpu_rings_close(&tracer->cpus[i]);
	module_log_free(tracer->news);
	hotplug_free(tracer->hotplug);
	address_filters_free(&tracer->filters);
	free(tracer->cpus);
	free(tracer->pids.items);
	free(tracer->returned.items);
	free(tracer);
}
