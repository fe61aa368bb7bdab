/* SPDX-License-Identifier: GPL-2.0 */
/* The gates of a capture, which keep all of its events from tracing. All of this is safe in NMI. */
#ifndef PTCAP_GATES_H
#define PTCAP_GATES_H

#include <linux/atomic.h>
#include <linux/irq_work.h>
#include <linux/sched/clock.h>

/* The trace is stopped. */
#define PT_GATE_FROZEN	BIT(0)
/*
 * A verb has returned 1, which makes its caller the owner of the freeze. When a mark freezes the
 * capture, there is no owner yet. After PTCAP_VERB_FIRE_LATER there is an owner but no freeze yet.
 */
#define PT_GATE_TAKEN	BIT(1)

/**
 * struct pt_gates - whether a capture may trace
 * @freezes: PT_GATE_FROZEN and PT_GATE_TAKEN, and above those a count of thaws
 * @frozen_at: when the present freeze began, or 0
 * @paused: by PTCAP_VERB_PAUSE
 * @notify_work: takes a change to the other CPUs and to sleeping threads; see core/notify.c
 */
struct pt_gates {
	atomic_t freezes;
	u64 frozen_at;
	bool paused;
	struct irq_work notify_work;
};

/* The value differs after each freeze and each thaw. */
static inline u32 pt_gates_epoch(const struct pt_gates *gates)
{
	return atomic_read(&gates->freezes);
}

static inline bool pt_gates_frozen(const struct pt_gates *gates)
{
	return pt_gates_epoch(gates) & PT_GATE_FROZEN;
}

static inline bool pt_gates_taken(const struct pt_gates *gates)
{
	return pt_gates_epoch(gates) & PT_GATE_TAKEN;
}

/* Has every CPU that traces for the capture look at its state again, and wakes its sleepers. */
static inline void pt_gates_notify(struct pt_gates *gates)
{
	irq_work_queue(&gates->notify_work);
}

/* Sets PT_GATE_FROZEN and the @more bits. Return: the old value of @gates->freezes. */
static inline int pt_gates_freeze(struct pt_gates *gates, int more)
{
	int old = atomic_fetch_or(PT_GATE_FROZEN | more, &gates->freezes);

	if (!(old & PT_GATE_FROZEN))
		WRITE_ONCE(gates->frozen_at, local_clock());
	return old;
}

/* Clears PT_GATE_FROZEN and PT_GATE_TAKEN, and counts a thaw. Return: whether either was set. */
static inline bool pt_gates_thaw(struct pt_gates *gates)
{
	const int both = PT_GATE_FROZEN | PT_GATE_TAKEN;
	int old = atomic_read(&gates->freezes);

	while (old & both) {
		WRITE_ONCE(gates->frozen_at, 0);
		if (atomic_try_cmpxchg(&gates->freezes, &old, (old | both) + 1))
			return true;
	}
	return false;
}

#endif
