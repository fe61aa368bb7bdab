// SPDX-License-Identifier: GPL-2.0
/* Keeps a capture's triggers, attaches them in order, and turns their records into hits. */
#include "trigger/triggers.h"

#include <errno.h>
#include <stdlib.h>

#include "bpf/cookie.h"
#include "trigger/builtin.h"
#include "trigger/custom.h"
#include "util/array.h"
#include "util/error.h"

/* What a ring buffer's callback returns to be left alone until the hit is handled */
#define HIT_TAKEN (-EINPROGRESS)

struct trigger {
	struct triggers *owner;
	struct spec spec;
	struct custom custom;
};

struct triggers {
	struct trigger list[MAX_TRIGGERS];
	size_t count;
	struct loader loader;
	struct builtin_bpf *builtin;
	struct probes *probes;
	struct ring_buffer *rings;
	/* Where triggers_read() wants the result */
	struct trigger_hit *hit;
};

struct triggers *triggers_new(void)
{
	struct triggers *triggers = xcalloc(1, sizeof(*triggers));

	triggers->loader = (struct loader){ .controls = -1, .reader = -1 };
	return triggers;
}

void triggers_free(struct triggers *triggers)
{
	if (!triggers)
		return;
	probes_free(triggers->probes);
	ring_buffer__free(triggers->rings);
	builtin_close(triggers->builtin);
	for (size_t i = 0; i < triggers->count; i++) {
		custom_close(&triggers->list[i].custom);
		spec_free(&triggers->list[i].spec);
	}
	loader_close(&triggers->loader);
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

static bool uses_uprobes(const struct trigger *trigger)
{
	const struct spec *spec = &trigger->spec;

	switch (spec->kind) {
	case SPEC_CALL:
	case SPEC_SLOW:
	case SPEC_WINDOW:
		return !spec->binary || strcasecmp(spec->binary, KERNEL_BINARY) != 0;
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
	unsigned int slots = SLOT_BIT(PTCAP_SLOT_TRACED);

	for (size_t i = 0; i < triggers->count; i++) {
		enum spec_kind kind = triggers->list[i].spec.kind;

		if (kind == SPEC_WINDOW)
			slots |= SLOT_BIT(PTCAP_SLOT_ENTER) | SLOT_BIT(PTCAP_SLOT_LEAVE);
		else
			slots |= SLOT_BIT(PTCAP_SLOT_FREEZE) | SLOT_BIT(PTCAP_SLOT_CLOCK);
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

static int on_builtin_hit(void *context, void *data, size_t size __attribute__((unused)))
{
	const struct triggers *triggers = context;
	const struct ptcap_hit *record = data;

	return take_hit(&triggers->list[record->trigger - 1], record);
}

static int on_fork(void *probes, void *pid, size_t size __attribute__((unused)))
{
	probes_follow_fork(probes, *(pid_t *)pid);
	return 0;
}

static int watch_ring(struct triggers *triggers, int fd, ring_buffer_sample_fn handle,
		      void *context)
{
	bool mapped;

	if (triggers->rings) {
		mapped = !ring_buffer__add(triggers->rings, fd, handle, context);
	} else {
		triggers->rings = ring_buffer__new(fd, handle, context, NULL);
		mapped = triggers->rings;
	}
	return mapped ? 0 : fail(errno, "cannot map a BPF ring buffer: %m");
}

static int prepare(struct trigger *trigger, struct resolver *resolver)
{
	struct triggers *triggers = trigger->owner;
	struct custom *custom = &trigger->custom;

	if (trigger->spec.kind != SPEC_BPF)
		return builtin_add(triggers->builtin, &trigger->spec, trigger - triggers->list + 1,
				   resolver, triggers->probes);
	return custom_attach(custom, &triggers->loader, resolver, triggers->probes) ?:
	       watch_ring(triggers, bpf_object__find_map_fd_by_name(custom->object, HITS_MAP),
			  on_custom_hit, trigger);
}

static int prepare_all(struct triggers *triggers, const struct symbol_scope *scope)
{
	struct resolver *resolver = resolver_new(scope);
	int err = 0;

	for (size_t i = 0; i < triggers->count && !err; i++) {
		const struct spec *spec = &triggers->list[i].spec;

		err = prepare(&triggers->list[i], resolver);
		if (err)
			fail(-err, "--%s '%s': %s", spec->kind == SPEC_WINDOW ? "window" : "trigger",
			     spec->text, error_text());
	}
	resolver_free(resolver);
	return err;
}

int triggers_attach(struct triggers *triggers, const struct trigger_target *target)
{
	int err;

	if (!triggers->count)
		return 0;
	triggers->probes = probes_new(target->pids, target->nr_pids);
	err = loader_open(&triggers->loader, slots_needed(triggers)) ?:
	      builtin_open(&triggers->builtin) ?: prepare_all(triggers, &target->scope) ?:
	      builtin_load(triggers->builtin, &triggers->loader, triggers->probes);
	if (err)
		return err;
	return watch_ring(triggers, builtin_hits_fd(triggers->builtin), on_builtin_hit, triggers) ?:
	       watch_ring(triggers, builtin_forks_fd(triggers->builtin), on_fork, triggers->probes) ?:
	       probes_start(triggers->probes);
}

int triggers_fd(const struct triggers *triggers)
{
	return triggers->rings ? ring_buffer__epoll_fd(triggers->rings) : -1;
}

int triggers_read(struct triggers *triggers, struct trigger_hit *hit)
{
	int result;

	if (!triggers->rings)
		return 0;
	triggers->hit = hit;
	result = ring_buffer__consume(triggers->rings);
	if (result == HIT_TAKEN)
		return 1;
	return result < 0 ? fail(-result, "cannot read a BPF ring buffer: %m") : 0;
}
