/* SPDX-License-Identifier: GPL-2.0 */
/* Part of calls.bpf.c: the trigger span:. */
#ifndef PTCAP_BPF_SPANS_H
#define PTCAP_BPF_SPANS_H

#include "probe.bpf.h"

const volatile __u32 nr_triggers;

static __always_inline void end_spans(__u64 owner)
{
	struct state_key key = key_of(current_process(), STATE_SPAN, owner);

	for (__u32 trigger = 1; trigger <= nr_triggers; trigger++) {
		key.trigger = trigger;
		forget(&key);
	}
}

/* A span fires once for each time that it begins. */
SEC("kprobe")
int on_span(struct pt_regs *regs)
{
	__u64 cookie = begin_probe(regs), goroutine = regs->r14, ip = regs->ip;
	struct state_key key = key_of(current_process(), STATE_SPAN,
				      cookie & COOKIE_GO ? goroutine : current_thread());
	struct ptcap_hit hit = { .trigger = COOKIE_TRIGGER(cookie) };
	union state *span;

	key.trigger = hit.trigger;
	span = find(&key);
	if (span && span->number && (cookie & COOKIE_TO)) {
		hit.start_time = span->number;
		hit.function = (__s64)ip < 0 ? ip : 0;
		end_timing(&hit);
		if (is_late(&hit) && fire_timed(&hit, &key, NULL, 0))
			span->number = 0;
	}
	if (!(cookie & COOKIE_FROM))
		return 0;
	if (!span && ptcap_perform(PTCAP_SLOT_TRACED) && get_thread())
		span = find_or_add(&key);
	if (!span)
		return 0;
	begin_timing(regs, cookie, &key);
	span->number = ptcap_perform(PTCAP_SLOT_CLOCK);
	return 0;
}

#endif
