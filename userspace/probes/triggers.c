// SPDX-License-Identifier: GPL-2.0
/* Keeps a capture's triggers, attaches them in order, and turns their records into hits. */
#include "probes/triggers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "probes/bpf/cookie.h"
#include "probes/bpf/signals.h"
#include "probes/call_probes.h"
#include "probes/custom.h"
#include "probes/event_probes.h"
#include "probes/mappings.h"
#include "probes/signal_probes.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"

/* A ring buffer's callback returns this to stop libbpf, so that hits are handled one at a time. */
#define HIT_TAKEN (-EINPROGRESS)

struct trigger {
	struct triggers *owner;
	struct spec spec;
	struct custom custom;
};

struct triggers {
	struct trigger list[MAX_TRIGGERS];
	size_t count;
	struct setup setup;
	/* Each of these is NULL unless a trigger needs it. */
	struct events_bpf *events;
	struct call_probes *calls;
	struct signal_probes *signals;
	struct mappings *mappings;
	/* @epoll_fd is readable if a ring buffer or @timer_fd is. They are -1 until attached. */
	int epoll_fd, timer_fd;
	/* triggers_read() wants the result here. */
	struct trigger_hit *hit;
};

struct triggers *triggers_new(void)
{
	struct triggers *triggers = xcalloc(1, sizeof(*triggers));

	triggers->setup.loader = (struct loader){ .controls = -1, .reader = -1 };
	triggers->setup.saving = saving_new();
	triggers->setup.timings = timings_new();
	triggers->epoll_fd = triggers->timer_fd = -1;
	return triggers;
}

/* Take the probes out of user code, and let go of the threads that wait for one. */
static void leave_target(struct triggers *triggers)
{
	mappings_close(triggers->mappings);
	triggers->mappings = NULL;
	waits_close(triggers->setup.waits);
	triggers->setup.waits = NULL;
}

void triggers_free(struct triggers *triggers)
{
	if (!triggers)
		return;
	leave_target(triggers);
	uprobes_free(triggers->setup.uprobes);
	stems_free(triggers->setup.stems);
	kernel_probes_free(triggers->setup.kernel_probes);
	timings_free(triggers->setup.timings);
	saving_free(triggers->setup.saving);
	call_probes_close(triggers->calls);
	ring_buffer__free(triggers->setup.rings);
	event_probes_close(triggers->events);
	signal_probes_close(triggers->signals);
	for (size_t i = 0; i < triggers->count; i++) {
		custom_close(&triggers->list[i].custom);
		spec_free(&triggers->list[i].spec);
	}
	loader_close(&triggers->setup.loader);
	if (triggers->epoll_fd >= 0)
		close(triggers->epoll_fd);
	if (triggers->timer_fd >= 0)
		close(triggers->timer_fd);
	free(triggers);
}

static int add(struct triggers *triggers, const char *text,
	       int (*parse)(const char *text, struct spec *spec))
{
	struct trigger trigger = { .owner = triggers };
	int err;

	if (triggers->count == MAX_TRIGGERS)
		return fail(E2BIG, "there can be at most %d triggers and windows", MAX_TRIGGERS);
	err = parse(text, &trigger.spec);
	if (err)
		return err;
	if (trigger.spec.kind == SPEC_BPF)
		err = custom_open(&trigger.custom, trigger.spec.name);
	if (err) {
		custom_close(&trigger.custom);
		spec_free(&trigger.spec);
		return err;
	}
	triggers->list[triggers->count++] = trigger;
	if (trigger.spec.kind == SPEC_BPF)
		loader_number_object(trigger.custom.object, triggers->count);
	return 0;
}

int triggers_add(struct triggers *triggers, const char *spec)
{
	return add(triggers, spec, spec_parse_trigger);
}

int triggers_add_window(struct triggers *triggers, const char *function)
{
	return add(triggers, function, spec_parse_window);
}

int triggers_save(struct triggers *triggers, const char *value)
{
	return saving_add(triggers->setup.saving, value);
}

int triggers_check(const struct triggers *triggers)
{
	unsigned int kinds = 0;

	for (size_t i = 0; i < triggers->count; i++)
		kinds |= 1U << triggers->list[i].spec.kind;
	return saving_check(triggers->setup.saving, kinds);
}

void triggers_on_threshold(struct triggers *triggers,
			   void (*listener)(const struct timing *timing, bool is_first))
{
	timings_listen(triggers->setup.timings, listener);
}

void triggers_list_timings(const struct triggers *triggers, void (*listener)(const struct timing *timing))
{
	if (triggers->epoll_fd >= 0)
		timings_list(triggers->setup.timings, listener);
}

static bool uses_uprobes(const struct trigger *trigger)
{
	if (trigger->spec.kind == SPEC_BPF)
		return custom_uses_uprobes(&trigger->custom);
	return spec_is_in_user_code(&trigger->spec);
}

bool triggers_use_uprobes(const struct triggers *triggers)
{
	for (size_t i = 0; i < triggers->count; i++)
		if (uses_uprobes(&triggers->list[i]))
			return true;
	return false;
}

/* Each slot costs an event on every CPU. */
static unsigned int slots_needed(const struct triggers *triggers)
{
	unsigned int slots = SLOT_BIT(PTCAP_SLOT_TRACED) | SLOT_BIT(PTCAP_SLOT_CLOCK);

	for (size_t i = 0; i < triggers->count; i++) {
		enum spec_kind kind = triggers->list[i].spec.kind;

		if (kind == SPEC_WINDOW)
			slots |= SLOT_BIT(PTCAP_SLOT_ENTER) | SLOT_BIT(PTCAP_SLOT_LEAVE);
		else
			slots |= SLOT_BIT(PTCAP_SLOT_FREEZE);
		if (uses_uprobes(&triggers->list[i]))
			slots |= SLOT_BIT(PTCAP_SLOT_WAIT) | SLOT_BIT(PTCAP_SLOT_WAIT_UNTIMED);
		if (kind == SPEC_CRASH)
			slots |= SLOT_BIT(PTCAP_SLOT_MARK) | SLOT_BIT(PTCAP_SLOT_UNMARK) |
				 SLOT_BIT(PTCAP_SLOT_THREAD_FRAME);
		if (kind == SPEC_BPF)
			slots |= SLOT_BIT(PTCAP_SLOT_PAUSE) | SLOT_BIT(PTCAP_SLOT_RESUME);
	}
	return slots;
}

bool triggers_have_windows(const struct triggers *triggers)
{
	return slots_needed(triggers) & SLOT_BIT(PTCAP_SLOT_ENTER);
}

static int take_hit(const struct trigger *trigger, const struct ptcap_hit *record)
{
	struct trigger_hit *hit = trigger->owner->hit;

	*hit = (struct trigger_hit){
		.spec = trigger->spec.text,
		.trigger = trigger - trigger->owner->list + 1,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
		.time = record->time,
		.frozen_at = record->time,
		.start_time = record->start_time,
		.duration_ns = record->start_time ? record->time - record->start_time : 0,
		.signal = record->signal,
		.has_fault_address = record->has_fault_address,
		.fault_address = record->fault_address,
		.user_ip = record->user_ip,
	};
	/* After a return the thread is in the caller, which may be the same function. */
	if (record->function && (record->start_time || record->function != record->user_ip))
		hit->frames[hit->nr_frames++] = record->function;
	if (record->user_ip)
		hit->frames[hit->nr_frames++] = record->user_ip;
	return HIT_TAKEN;
}

static int on_custom_hit(void *trigger, void *record, size_t size)
{
	return size < sizeof(struct ptcap_hit) ? 0 : take_hit(trigger, record);
}

static void take_details(const struct triggers *triggers, const struct detailed_hit *record)
{
	struct trigger_hit *hit = triggers->hit;
	struct histogram histogram = record->histogram;

	saving_describe(triggers->setup.saving, &triggers->list[hit->trigger - 1].spec, &record->saved,
			&hit->details);
	if (!hit->start_time)
		return;
	/* A call that is stuck has not been counted yet. */
	if (hit->cpu < 0)
		histogram_add(&histogram, hit->duration_ns);
	hit->details.timed = histogram_place(&histogram, hit->duration_ns);
	hit->details.timed.threshold_ns = record->threshold_ns;
}

static int on_builtin_hit(void *context, void *data, size_t size)
{
	const struct triggers *triggers = context;
	const struct crash_hit *record = data;
	struct trigger_hit *hit = triggers->hit;

	take_hit(&triggers->list[record->hit.trigger - 1], &record->hit);
	if (size == sizeof(struct detailed_hit))
		take_details(triggers, data);
	hit->is_crash = size == sizeof(*record);
	hit->was_passed_over = hit->is_crash && record->was_passed_over;
	if (hit->is_crash)
		hit->frozen_at = record->frozen_at;
	for (size_t i = 0; hit->is_crash && i < PTCAP_MAX_FRAMES && record->frames[i]; i++)
		hit->frames[hit->nr_frames++] = record->frames[i];
	return HIT_TAKEN;
}

static int add_probes(struct trigger *trigger)
{
	struct triggers *triggers = trigger->owner;
	unsigned int number = trigger - triggers->list + 1;
	const struct spec *spec = &trigger->spec;
	struct setup *setup = &triggers->setup;

	switch (spec->kind) {
	case SPEC_CALL:
	case SPEC_USDT:
	case SPEC_TRACEPOINT:
		return event_probes_add(&triggers->events, setup, spec, number);
	case SPEC_CRASH:
	case SPEC_SIGNAL:
		return signal_probes_add(&triggers->signals, spec, number);
	case SPEC_BPF:
		return custom_attach(&trigger->custom, setup, number);
	default:
		return call_probes_add(&triggers->calls, setup, spec, number);
	}
}

static int prepare(struct trigger *trigger)
{
	const struct spec *spec = &trigger->spec;
	int err = add_probes(trigger);

	return !err ? 0 : fail(-err, "--%s '%s': %s", spec->kind == SPEC_WINDOW ? "window" : "trigger",
			       spec->text, error_text());
}

/* An empty cgroup has no program to search yet. */
static bool waits_for_program(const struct trigger *trigger, const struct trigger_target *target)
{
	const struct spec *spec = &trigger->spec;

	return target->members.list_cgroup && !target->scope.nr_pids && spec_is_in_user_code(spec) &&
	       (!spec->binary || (spec->kind == SPEC_SPAN && !spec->end_binary));
}

static int prepare_all(struct triggers *triggers, const struct trigger_target *target)
{
	int err = 0;

	for (size_t i = 0; i < triggers->count && !err; i++) {
		struct trigger *trigger = &triggers->list[i];

		err = prepare(trigger);
		if (err && waits_for_program(trigger, target)) {
			warning("the cgroup is empty, so '%s' will be looked for when a program runs in it",
				trigger->spec.text);
			err = 0;
		}
		if (!err && trigger->spec.kind == SPEC_BPF)
			err = setup_watch(&triggers->setup,
					  bpf_object__find_map_by_name(trigger->custom.object, HITS_MAP),
					  on_custom_hit, trigger);
	}
	return err;
}

/*
 * Looks for each trigger in the new file @path. One that is not found loses calls only if the
 * file replaces one that had the trigger's probes.
 */
static void search_new_build(void *context, pid_t tid, const char *path)
{
	struct triggers *triggers = context;
	struct setup *setup = &triggers->setup;

	for (size_t i = 0; i < triggers->count; i++) {
		int number = i + 1;

		if (!uses_uprobes(&triggers->list[i]) || !prepare(&triggers->list[i]))
			continue;
		if (stems_have(setup->stems, path, number))
			setup_lose_calls(setup, setup_clock(), 0,
					 "process %d runs a new build, which is not watched: %s", tid,
					 error_text());
		else if (!stems_have(setup->stems, NULL, number))
			setup_tell(setup, "%s", error_text());
	}
}

static void forget_calls(void *context, uint32_t process)
{
	call_probes_forget(((struct triggers *)context)->calls, process);
}

/* Setting the timer also clears an expiry, so the descriptor is never read. */
static void set_timer(const struct triggers *triggers)
{
	uint64_t due = MIN(call_probes_due(triggers->calls), signal_probes_due(triggers->signals));
	struct itimerspec timer = { 0 };

	due = MIN(due, mappings_due(triggers->mappings));
	due = MIN(due, timings_due(triggers->setup.timings));
	/* A time of zero would turn it off. */
	if (due != UINT64_MAX)
		timer.it_value = (struct timespec){ due / NS_PER_SECOND, due % NS_PER_SECOND ?: 1 };
	timerfd_settime(triggers->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

static int open_polls(struct triggers *triggers)
{
	struct epoll_event readable = { .events = EPOLLIN };

	triggers->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	triggers->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (triggers->epoll_fd < 0 || triggers->timer_fd < 0 ||
	    epoll_ctl(triggers->epoll_fd, EPOLL_CTL_ADD, triggers->timer_fd, &readable) ||
	    epoll_ctl(triggers->epoll_fd, EPOLL_CTL_ADD,
		      ring_buffer__epoll_fd(triggers->setup.rings), &readable) ||
	    (triggers->mappings && epoll_ctl(triggers->epoll_fd, EPOLL_CTL_ADD,
					     mappings_fd(triggers->mappings), &readable)))
		return fail(errno, "cannot wait for triggers: %m");
	set_timer(triggers);
	return 0;
}

static int load_programs(struct triggers *triggers, const struct trigger_target *target)
{
	int err = event_probes_load(&triggers->events, &triggers->setup, &target->scope);

	if (!err)
		err = call_probes_load(triggers->calls);
	if (!err)
		err = signal_probes_load(triggers->signals, &triggers->setup, target->with_call_stack);
	return err;
}

static int set_user_probes(struct triggers *triggers, const struct trigger_target *target)
{
	const struct mappings_owner owner = { search_new_build, forget_calls, triggers };
	int err = waits_open(&triggers->setup.waits);

	if (!err)
		err = mappings_open(&triggers->mappings, &triggers->setup, &target->members, owner);
	return err;
}

int triggers_attach(struct triggers *triggers, const struct trigger_target *target)
{
	struct setup *setup = &triggers->setup;
	int err;

	if (!triggers->count)
		return 0;
	setup->kernel_probes = kernel_probes_new();
	setup->uprobes = uprobes_new(target->members.is_everyone);
	setup->stems = stems_new();
	setup->ledger = triggers_have_windows(triggers) ? target->ledger : NULL;
	setup->on_hit = on_builtin_hit;
	setup->hit_context = triggers;
	setup->resolver = resolver_new(&target->scope);

	err = loader_open(&setup->loader, slots_needed(triggers), target->freeze_later);
	if (!err)
		err = prepare_all(triggers, target);
	if (!err)
		err = load_programs(triggers, target);
	if (!err)
		err = kernel_probes_start(setup->kernel_probes);
	if (!err && triggers_use_uprobes(triggers))
		err = set_user_probes(triggers, target);
	if (!err)
		err = open_polls(triggers);

	resolver_free(setup->resolver);
	setup->resolver = NULL;
	setup->is_attached = true;
	return err;
}

struct loader *triggers_loader(struct triggers *triggers)
{
	return triggers->count ? &triggers->setup.loader : NULL;
}

int triggers_fd(const struct triggers *triggers)
{
	return triggers->epoll_fd;
}

static int tick(struct triggers *triggers, struct trigger_hit *hit, bool may_fire)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	int result;

	*hit = (struct trigger_hit){ 0 };
	result = call_probes_tick(triggers->calls, now, may_fire) ?:
		 signal_probes_tick(triggers->signals, now);
	return result > 0 ? TRIGGER_MAY_FIRE : result;
}

int triggers_read(struct triggers *triggers, struct trigger_hit *hit, bool may_fire)
{
	int result;

	if (triggers->epoll_fd < 0)
		return TRIGGER_NOTHING;
	triggers->hit = hit;
	/* The only other errors are those of our own callbacks, which have set the text. */
	result = mappings_read(triggers->mappings, clock_ns(CLOCK_MONOTONIC));
	if (!result)
		result = ring_buffer__consume(triggers->setup.rings);
	call_probes_note_losses(triggers->calls);
	timings_tick(triggers->setup.timings, clock_ns(CLOCK_MONOTONIC));
	if (result == HIT_TAKEN)
		result = TRIGGER_FIRED;
	else if (result >= 0)
		result = tick(triggers, hit, may_fire);
	set_timer(triggers);
	return result;
}

void triggers_follow(struct triggers *triggers)
{
	if (!triggers->mappings)
		return;
	mappings_recheck(triggers->mappings);
	set_timer(triggers);
}

void triggers_note_start(struct triggers *triggers, uint64_t time)
{
	call_probes_note_start(triggers->calls, time);
}

int triggers_copied(struct triggers *triggers)
{
	return signal_probes_release(triggers->signals);
}

int triggers_ending(const struct triggers *triggers, pid_t pid)
{
	return event_probes_ending(triggers->events, pid);
}

void triggers_finish(struct triggers *triggers)
{
	leave_target(triggers);
	call_probes_finish(triggers->calls);
}
