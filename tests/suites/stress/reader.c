// SPDX-License-Identifier: GPL-2.0
/* A reader with no plan: it does to its events, in any order, all that perf allows. */
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "stress.h"
#include "uapi/ptcap.h"
#include "uapi/ptcap_follow.h"
#include "util/array.h"

#define PAGE 4096UL
#define RING_SIZE (2 * PAGE)
#define MAX_EVENTS 6
#define NR_CAPTURES 2
#define TASK_OPTIONS (PTCAP_LOSSLESS | PTCAP_WINDOWED | PTCAP_CALL_STACK)

/* cyc, mtc with a period of 3, tsc and noretcomp */
static const uint64_t config_terms[] = { 0x2, 0xc200, 0x400, 0x800 };

static const struct {
	uint64_t bit;
	enum operation operation;
} options[] = {
	{ PTCAP_PSB_ON_START, OP_psb_on_start }, { PTCAP_ABS_HEAD, OP_abs_head },
	{ PTCAP_SKIP_UPROBES, OP_skip_uprobes }, { PTCAP_LOSSLESS, OP_lossless },
	{ PTCAP_WINDOWED, OP_windowed },	 { PTCAP_CALL_STACK, OP_call_stack },
};

/* Closing leaves the mappings, which keep the event alive until the slot is used again. */
static struct event {
	/* 0 if closed */
	int fd;
	struct perf_event_attr attr;
	pid_t pid;
	int cpu;
	struct perf_event_mmap_page *ring;
	void *aux;
	size_t aux_size;
	bool overwrite;
} events[MAX_EVENTS];

static unsigned int round_seen;

/* Bit N of @choice picks options[N]. */
static uint64_t options_of(unsigned int choice)
{
	uint64_t result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (choice >> i & 1)
			result |= options[i].bit;
	if (result & PTCAP_LOSSLESS)
		result |= (1ULL + below(200)) << PTCAP_HOLD_MS_SHIFT;
	return result;
}

/* The option that has been asked for least is always among them. */
static uint64_t random_options(void)
{
	unsigned int choice = random(), least = 0;

	for (size_t i = 1; i < ARRAY_SIZE(options); i++)
		if (shared->tried[options[i].operation] < shared->tried[options[least].operation])
			least = i;
	return options_of((choice & random()) | 1U << least);
}

/* A short run has few rounds, and dice alone would leave an option out of them all. */
uint64_t deal_options(enum round_kind kind)
{
	static unsigned int dealt[ROUND_UNLOAD + 1], choices[ROUND_UNLOAD + 1];

	choices[kind] = dealt[kind]++ % 2 ? ~choices[kind] : random();
	return options_of(choices[kind]);
}

/* Returns a control event of the capture that @event belongs to, or an error. */
static int open_control_of(const struct event *event, enum ptcap_verb verb, uint64_t argument)
{
	struct perf_event_attr attr = {
		.type = pmu_type(PTCAP_CONTROL_PMU_NAME),
		.size = sizeof(attr),
		.config = verb,
		.config1 = argument,
		.config2 = event->attr.config2,
		.exclude_kernel = true,
	};

	return pmu_open_event(&attr, 0, -1);
}

static void guard_ring(struct event *event)
{
	int fd = open_control_of(event, PTCAP_VERB_GUARD_RING, (uintptr_t)event->ring);

	if (tally(OP_guard_ring, fd >= 0))
		close(fd);
}

/* To open a lossless event is not yet to test it: a thread must also get to be held. */
static void count_hold(const struct event *event)
{
	int fd = open_control_of(event, PTCAP_VERB_HELD_NS, 0);
	uint64_t held_ns;

	if (fd < 0)
		return;
	tally(OP_hold, read(fd, &held_ns, sizeof(held_ns)) == sizeof(held_ns) && held_ns);
	close(fd);
}

static void unmap(struct event *event)
{
	bool ring_first = one_in(4);

	if (!event->ring)
		return;
	if (ring_first)
		munmap(event->ring, RING_SIZE);
	if (event->aux)
		tally(OP_munmap, !munmap(event->aux, event->aux_size));
	if (!ring_first)
		munmap(event->ring, RING_SIZE);
	event->ring = event->aux = NULL;
}

static void close_event(struct event *event)
{
	if (event->fd && (event->attr.config1 & PTCAP_LOSSLESS))
		count_hold(event);
	if (event->fd)
		tally(OP_close, !close(event->fd));
	event->fd = 0;
}

static void release(struct event *event)
{
	if (one_in(2))
		unmap(event);
	close_event(event);
	unmap(event);
}

static void map_sized(struct event *event, size_t aux_size, bool overwrite)
{
	void *area;

	if (event->aux)
		return;
	if (!event->ring) {
		area = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd, 0);
		if (area == MAP_FAILED)
			return;
		event->ring = area;
	}
	event->overwrite = overwrite;
	event->aux_size = aux_size;
	event->ring->aux_offset = RING_SIZE;
	event->ring->aux_size = event->aux_size;
	area = mmap(NULL, event->aux_size, event->overwrite ? PROT_READ : PROT_READ | PROT_WRITE,
		    MAP_SHARED, event->fd, RING_SIZE);
	if (tally(OP_mmap, area != MAP_FAILED))
		event->aux = area;
}

static void map(struct event *event)
{
	map_sized(event, PAGE << below(7), one_in(event->attr.config1 & PTCAP_LOSSLESS ? 16 : 2));
}

static void enable(struct event *event)
{
	tally(OP_enable, !ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0));
}

static void disable(struct event *event)
{
	tally(OP_disable, !ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0));
}

static void read_event(struct event *event)
{
	uint64_t count;

	tally(OP_read, read(event->fd, &count, sizeof(count)) == sizeof(count));
}

static void drain(struct event *event)
{
	struct perf_event_mmap_page *ring = event->ring;
	uint64_t head;

	if (!event->aux || event->overwrite)
		return;
	head = __atomic_load_n(&ring->aux_head, __ATOMIC_ACQUIRE);
	if (tally(OP_drain, head != ring->aux_tail))
		shared->bytes += head - ring->aux_tail;
	__atomic_store_n(&ring->aux_tail, head, __ATOMIC_RELEASE);
	__atomic_store_n(&ring->data_tail, ring->data_head, __ATOMIC_RELEASE);
}

/* Up to one range too many, in this program or in the kernel */
static void set_filter(struct event *event)
{
	char text[3 * (64 + PATH_MAX)] = "";
	int length = 0;

	for (int ranges = 1 + below(3); ranges; ranges--) {
		const char *action = one_in(4) ? "stop" : "filter";
		unsigned long start = below(8 * PAGE), size = 1 + below(8 * PAGE);

		if (event->attr.exclude_kernel)
			length += sprintf(text + length, "%s %#lx/%#lx@%s ", action, start, size,
					  own_path);
		else
			length += sprintf(text + length, "%s %#lx/%#lx ", action,
					  0xffffffff81000000 + start * 256, size * 256);
	}
	tally(OP_filter, !ioctl(event->fd, PERF_EVENT_IOC_SET_FILTER, text));
}

static bool open_event(struct event *event, const char *pmu, enum operation operation)
{
	int fd, type = pmu_type(pmu);

	event->attr.type = type;
	event->attr.size = sizeof(event->attr);
	fd = type < 0 ? type : pmu_open_event(&event->attr, event->pid, event->cpu);
	event->fd = fd < 0 ? 0 : fd;
	return tally(operation, fd >= 0);
}

static bool open_trace(struct event *event, bool built_in)
{
	bool opened;

	if (built_in)
		return open_event(event, BUILTIN_PMU_NAME, OP_open_intel_pt);
	opened = open_event(event, PTCAP_PMU_NAME, event->pid < 0 ? OP_open_cpu : OP_open_task);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (event->attr.config1 & options[i].bit)
			tally(options[i].operation, opened);
	return opened;
}

static bool open_following(struct event *event)
{
	event->attr.config2 = 1 + below(NR_CAPTURES);
	if (!open_event(event, PTCAP_FOLLOW_PMU_NAME, OP_open_following))
		return false;
	following_add_log(event->attr.config2, one_in(4) ? PTCAP_LOG_NEWS : event->cpu);
	following_add_target(event->attr.config2);
	return true;
}

static void open_random(struct event *event)
{
	bool intruder = shared->kind == ROUND_UNLOAD || one_in(12);
	enum round_kind kind = intruder ? below(ROUND_UNLOAD) : shared->kind;
	bool built_in = kind == ROUND_INTEL_PT;
	bool follows = kind == ROUND_FOLLOW && !geteuid() && !one_in(4);
	bool cpu_wide = built_in ? one_in(3) : kind == ROUND_CPU || follows;
	struct perf_event_attr *attr = &event->attr;

	release(event);
	event->pid = cpu_wide ? -1 : target_pick();
	event->cpu = cpu_wide || !one_in(3) ? (int)below(nr_cpus) : -1;
	*attr = (struct perf_event_attr){
		.sample_period = 1,
		.disabled = !one_in(4),
		.inherit = !cpu_wide && event->cpu >= 0 && one_in(2),
		.enable_on_exec = one_in(8),
		.exclude_kernel = !one_in(8),
		.aux_watermark = one_in(2) ? 0 : below(16 * PAGE),
	};
	for (size_t i = 0; i < ARRAY_SIZE(config_terms); i++)
		if (one_in(3))
			attr->config |= config_terms[i];
	if (!built_in) {
		attr->config1 = one_in(3) ? random_options() : shared->options;
		if (cpu_wide && !follows && !one_in(8))
			attr->config1 &= ~PTCAP_LOSSLESS;
		if (geteuid() && !one_in(8))
			attr->config1 &= ~PTCAP_CALL_STACK;
		if (attr->config1 & PTCAP_LOSSLESS)
			event->pid = event->pid ?: target_pick();
		if ((attr->config1 & TASK_OPTIONS) || one_in(2))
			attr->config2 = 1 + below(NR_CAPTURES);
	}
	if (follows ? !open_following(event) : !open_trace(event, built_in))
		return;
	if (!one_in(8))
		map(event);
	if (!one_in(8))
		enable(event);
	/* Or it would keep out the kind whose round it is. */
	if (intruder) {
		run_branches();
		release(event);
	}
}

/* Too much has to come together for dice alone to get a thread held in a short run. */
static void get_held(void)
{
	struct event *event = &events[0];

	if (shared->kind != ROUND_TASK || !(shared->options & PTCAP_LOSSLESS) || !one_in(2))
		return;
	for (size_t i = 0; i < MAX_EVENTS; i++)
		release(&events[i]);
	*event = (struct event){
		.attr.config1 = shared->options & ~(PTCAP_WINDOWED | PTCAP_CALL_STACK),
		.attr.config2 = 1 + below(NR_CAPTURES),
		.attr.exclude_kernel = true,
		.pid = sprinter_start(),
		.cpu = -1,
	};
	if (event->pid < 0)
		return;
	if (open_trace(event, false))
		map_sized(event, PTCAP_MIN_LOSSLESS_SIZE, false);
	sprinter_run(event->pid);
	release(event);
}

/*
 * Either another kind of event writes to this one's ring, or a second trace
 * event does: a CPU's ring may serve any number of threads.
 */
static void redirect(struct event *event)
{
	struct event *other = &events[below(MAX_EVENTS)];

	if (other == event || !event->ring)
		return;
	release(other);
	*other = (struct event){ .attr = event->attr, .pid = event->pid, .cpu = event->cpu };
	if (event->pid < 0 || event->cpu < 0 || one_in(2)) {
		other->attr = (struct perf_event_attr){
			.type = PERF_TYPE_SOFTWARE,
			.size = sizeof(other->attr),
			.config = PERF_COUNT_SW_DUMMY,
			.exclude_kernel = true,
			.context_switch = true,
		};
	} else {
		other->pid = target_pick();
	}
	other->fd = pmu_open_event(&other->attr, other->pid, other->cpu);
	if (other->fd < 0)
		other->fd = 0;
	else if (tally(OP_redirect, !ioctl(other->fd, PERF_EVENT_IOC_SET_OUTPUT, event->fd)))
		enable(other);
}

/* Those that undo come more often than those that stop a trace, so that most of the time it runs. */
static void perform_verb(void)
{
	static const enum ptcap_verb usual[] = { PTCAP_VERB_THAW, PTCAP_VERB_RESUME,
						 PTCAP_VERB_ENTER, PTCAP_VERB_WAKE };
	struct event control = {
		.attr.config = one_in(2) ? below(PTCAP_NR_VERBS) : usual[below(ARRAY_SIZE(usual))],
		.attr.config2 = 1 + below(NR_CAPTURES),
		.attr.exclude_kernel = true,
		.cpu = -1,
	};
	uint64_t result;

	/* This one is performed by interrupt, on behalf of whichever thread is running there. */
	if (one_in(3)) {
		control.pid = -1;
		control.cpu = below(nr_cpus);
	}
	if (!open_event(&control, PTCAP_CONTROL_PMU_NAME, OP_open_control))
		return;
	tally(OP_verb, read(control.fd, &result, sizeof(result)) == sizeof(result));
	close(control.fd);
}

void reader_step(void)
{
	static void (*const on_event[])(struct event *) = {
		map,   map,   enable,	  enable,     enable,	  disable,  drain,
		drain, drain, read_event, set_filter, redirect,	  unmap,    close_event,
		guard_ring,
	};
	static void (*const others[])(void) = {
		perform_verb, perform_verb, perform_verb, perform_verb, run_branches, run_branches,
		migrate,      run_thread,   target_start, target_start, target_kill,  get_held,
		following_change_cgroup,
	};
	struct event *event = &events[below(MAX_EVENTS)];

	/* Most opens are refused, so favour the events that there are. */
	for (int tries = 0; tries < MAX_EVENTS && !event->fd; tries++)
		event = &events[below(MAX_EVENTS)];
	if (round_seen != shared->round) {
		round_seen = shared->round;
		for (size_t i = 0; i < MAX_EVENTS; i++)
			release(&events[i]);
	}
	if (shared->kind == ROUND_UNLOAD) {
		usleep(below(50000));
		perform_verb();
		if (one_in(16))
			open_random(event);
	} else if (one_in(3)) {
		others[below(ARRAY_SIZE(others))]();
	} else if (event->fd) {
		on_event[below(ARRAY_SIZE(on_event))](event);
	} else {
		open_random(event);
	}
}
