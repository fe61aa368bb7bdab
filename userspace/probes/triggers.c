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
#include "probes/signal_probes.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/error.h"

/* A ring buffer's callback returns this to be left alone until the hit is handled. */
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
	struct redeploy *redeploy;
	/* The first is readable if a ring buffer or the second is. They are -1 until attached. */
	int epoll_fd, timer_fd;
	/* triggers_read() wants the result here. */
	struct trigger_hit *hit;
};

struct triggers *triggers_new(void)
{
	struct triggers *triggers = xcalloc(1, sizeof(*triggers));

	triggers->setup.loader = (struct loader){ .controls = -1, .reader = -1 };
	triggers->epoll_fd = triggers->timer_fd = -1;
	return triggers;
}

void triggers_free(struct triggers *triggers)
{
	if (!triggers)
		return;
	/* This comes first, since it lets go of threads that wait for a probe. */
	call_probes_close(triggers->calls);
	resolver_free(triggers->setup.resolver);
	probes_free(triggers->setup.probes);
	redeploy_free(triggers->redeploy);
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

static bool is_user_code(const char *binary)
{
	return !binary || strcasecmp(binary, KERNEL_BINARY) != 0;
}

static bool uses_uprobes(const struct trigger *trigger)
{
	const struct spec *spec = &trigger->spec;

	switch (spec->kind) {
	case SPEC_CALL:
	case SPEC_SLOW:
	case SPEC_STUCK:
	case SPEC_WINDOW:
		return is_user_code(spec->binary);
	case SPEC_SPAN:
		return is_user_code(spec->binary) || is_user_code(spec->end_binary);
	case SPEC_BPF:
		return custom_uses_uprobes(&trigger->custom);
	default:
		return spec->kind == SPEC_USDT;
	}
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
		if (kind == SPEC_SLOW || kind == SPEC_STUCK || kind == SPEC_WINDOW)
			slots |= SLOT_BIT(PTCAP_SLOT_WAIT);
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

static int on_builtin_hit(void *context, void *data, size_t size)
{
	const struct triggers *triggers = context;
	const struct crash_hit *record = data;
	struct trigger_hit *hit = triggers->hit;

	take_hit(&triggers->list[record->hit.trigger - 1], &record->hit);
	hit->is_crash = size == sizeof(*record);
	hit->was_passed_over = hit->is_crash && record->was_passed_over;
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
		return custom_attach(&trigger->custom, setup);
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

static void end_search(struct triggers *triggers)
{
	if (triggers->redeploy)
		redeploy_end(triggers->redeploy, resolver_files(triggers->setup.resolver));
	call_probes_end_search(triggers->calls);
	resolver_free(triggers->setup.resolver);
	triggers->setup.resolver = NULL;
}

static int prepare_all(struct triggers *triggers, const struct symbol_scope *scope)
{
	int err = 0;

	triggers->setup.resolver = resolver_new(scope);
	for (size_t i = 0; i < triggers->count && !err; i++) {
		struct trigger *trigger = &triggers->list[i];

		err = prepare(trigger);
		if (!err && trigger->spec.kind == SPEC_BPF)
			err = setup_watch(&triggers->setup,
					  bpf_object__find_map_by_name(trigger->custom.object, HITS_MAP),
					  on_custom_hit, trigger);
	}
	if (!err)
		end_search(triggers);
	return err;
}

/* Setting the timer also takes back its expiry. */
static void set_timer(const struct triggers *triggers)
{
	uint64_t due = MIN(call_probes_due(triggers->calls), signal_probes_due(triggers->signals));
	struct itimerspec timer = { 0 };

	due = MIN(due, redeploy_due(triggers->redeploy));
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
		      ring_buffer__epoll_fd(triggers->setup.rings), &readable))
		return fail(errno, "cannot wait for triggers: %m");
	set_timer(triggers);
	return triggers->redeploy ? redeploy_poll(triggers->redeploy, triggers->epoll_fd) : 0;
}

int triggers_attach(struct triggers *triggers, const struct trigger_target *target)
{
	struct setup *setup = &triggers->setup;
	int err;

	if (!triggers->count)
		return 0;
	setup->follows_redeploys = !target->nr_pids && triggers_use_uprobes(triggers);
	err = setup->follows_redeploys ? redeploy_open(&triggers->redeploy) : 0;
	if (err)
		return err;
	setup->probes = probes_new(target->pids, target->nr_pids, triggers->redeploy);
	setup->ledger = target->ledger;
	setup->on_hit = on_builtin_hit;
	setup->hit_context = triggers;
	return loader_open(&setup->loader, slots_needed(triggers), target->freeze_later) ?:
	       prepare_all(triggers, &target->scope) ?:
	       event_probes_load(&triggers->events, setup, &target->scope) ?:
	       call_probes_load(triggers->calls) ?:
	       signal_probes_load(triggers->signals, setup, target->with_call_stack) ?:
	       open_polls(triggers) ?: probes_start(setup->probes);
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
		 signal_probes_tick(triggers->signals, now, &hit->time);
	if (!result && redeploy_is_due(triggers->redeploy, now))
		return TRIGGER_REDEPLOYED;
	return result > 0 ? TRIGGER_MAY_FIRE : result;
}

int triggers_read(struct triggers *triggers, struct trigger_hit *hit, bool may_fire)
{
	int result;

	if (triggers->epoll_fd < 0)
		return TRIGGER_NOTHING;
	triggers->hit = hit;
	/* The only other errors are those of our own callbacks, which have set the text. */
	result = ring_buffer__consume(triggers->setup.rings);
	if (result == HIT_TAKEN)
		result = TRIGGER_FIRED;
	else if (result >= 0)
		result = tick(triggers, hit, may_fire);
	set_timer(triggers);
	return result;
}

void triggers_note_mapping(struct triggers *triggers, pid_t pid, const char *path)
{
	if (triggers->redeploy && redeploy_note_mapping(triggers->redeploy, pid, path))
		set_timer(triggers);
}

static void remove_stale_probes(struct triggers *triggers, const struct binary_set *in_use)
{
	struct stat file;

	while (redeploy_find_stale(triggers->redeploy, in_use, &file)) {
		probes_remove_file(triggers->setup.probes, &file);
		call_probes_forget(triggers->calls, &file);
		redeploy_release(triggers->redeploy, &file);
	}
}

void triggers_follow(struct triggers *triggers, const struct number_set *pids)
{
	struct symbol_scope scope = { .pids = pids ? pids->items : NULL,
				      .nr_pids = pids ? pids->count : 0 };
	struct redeploy *redeploy = triggers->redeploy;

	if (!redeploy)
		return;
	remove_stale_probes(triggers, NULL);
	if (redeploy_begin(redeploy, &scope)) {
		triggers->setup.resolver = resolver_new(&scope);
		for (size_t i = 0; i < triggers->count; i++)
			if (uses_uprobes(&triggers->list[i]) && prepare(&triggers->list[i]))
				redeploy_note_failure(redeploy);
		if (probes_start(triggers->setup.probes))
			redeploy_note_failure(redeploy);
		if (pids)
			remove_stale_probes(triggers, resolver_files(triggers->setup.resolver));
		end_search(triggers);
	}
	set_timer(triggers);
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
	call_probes_finish(triggers->calls);
}
