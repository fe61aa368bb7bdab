/* SPDX-License-Identifier: GPL-2.0 */
/* Tells when the data rings of a lossless capture, which take its sideband, are short of room. */
#ifndef PTCAP_GUARD_H
#define PTCAP_GUARD_H

#include <linux/perf_event.h>

#include "core/sleepers.h"

/**
 * struct pt_guard - the data rings that a capture guards on one CPU
 * @rings: their first pages, of which we hold references; filled from the front
 * @hold_until: in jiffies, when threads will have waited long enough; 0 if there is room
 * @queue: where threads sleep that wait for these rings
 *
 * @rings may be read anywhere. @hold_until belongs to this CPU, with interrupts off.
 */
struct pt_guard {
	struct perf_event_mmap_page *rings[PTCAP_MAX_GUARDED_RINGS];
	unsigned long hold_until;
	wait_queue_head_t queue;
};

/**
 * struct pt_guards - the guards of a capture; zeroed, it has none
 * @each: one for each CPU, or NULL
 * @node: in pt_all_guards, once @each is allocated
 * @user: whose quota they count against. perf stops charging for a ring once it is
 *	unmapped, but our page references live on, so each user may have only so many.
 */
struct pt_guards {
	struct pt_guard __percpu *each;
	struct list_head node;
	kuid_t user;
};

/* These sleep. They return -EDQUOT if the user has PTCAP_MAX_LOSSLESS_CAPTURES already. */
int pt_guards_prepare(struct pt_guards *guards);
int pt_guards_add_ring(struct pt_guards *guards, unsigned long address);
int pt_guards_add_page(struct pt_guards *guards, int cpu, struct page *page);

/*
 * Uncount the guards when their capture is closed, so that its user may make another. Free them a
 * grace period later.
 */
void pt_guards_uncount(struct pt_guards *guards);
void pt_guards_free(struct pt_guards *guards);

/* Return: this CPU's guard, if threads should wait for it now, or else NULL. Interrupts are off. */
struct pt_guard *pt_guard_to_wait_for(struct pt_guards *guards, struct pt_sleepers *sleepers,
				      u64 options);

/* Wakes the threads whose rings have room again, or with @all every one. */
void pt_guards_wake(struct pt_guards *guards, struct pt_sleepers *sleepers, bool all);

#endif
