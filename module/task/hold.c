// SPDX-License-Identifier: GPL-2.0
/*
 * PTCAP_LOSSLESS: makes a thread wait for the reader when its buffer nears STOP,
 * or a ring of its sideband is half full.
 *
 * The first is noticed in NMI or on the switch path. The second is looked for at
 * each return to user mode, since a thread makes sideband only in the kernel.
 * Either way it takes two steps to reach a place that can sleep: an irq_work,
 * which interrupts the thread, then task work, which runs before it returns to
 * user mode. No system call is in progress there, so the program sees nothing
 * but time pass.
 */
#include <linux/freezer.h>
#include <linux/module.h>

#include "compat/compat.h"
#include "core/capture.h"
#include "core/context.h"
#include "core/sideband.h"
#include "task/hold.h"
#include "task/hooks.h"

bool pt_hold_applies(const struct pt_task *data)
{
	struct pt_capture *capture = this_cpu_read(pt_cpu.capture);

	return capture == data->capture && (capture->options & PTCAP_LOSSLESS);
}

/* Return: in jiffies, until when the thread should wait on *@queue; 0 if it should not. */
static unsigned long pt_hold_until(const struct pt_task *data, wait_queue_head_t **queue)
{
	struct pt_sideband *sideband;

	if (!pt_hold_applies(data))
		return 0;
	sideband = pt_sideband_to_wait_for(data->capture);
	*queue = sideband ? &sideband->holds : &data->capture->holds;
	return sideband ? sideband->hold_until : this_cpu_read(pt_cpu.hold_until);
}

bool pt_hold_due(const struct pt_task *data)
{
	wait_queue_head_t *queue;

	return pt_hold_until(data, &queue);
}

/*
 * Looks again at the buffer of whichever CPU the thread is on by now. The trace
 * is off while it is held: each start writes timing packets, and enough
 * wake-ups would fill the margin with those.
 *
 * Return: how many more jiffies to wait, on *@queue.
 */
static long pt_hold_recheck(struct pt_task *data, bool held, wait_queue_head_t **queue)
{
	unsigned long until;
	long left = 0;

	local_irq_disable();
	data->held = held;
	data->hold_queued = held;
	pt_hooks_update_gate();
	pt_request(held ? PT_REQUEST_PUBLISH : PT_REQUEST_UPDATE);
	until = pt_hold_until(data, queue);
	if (until) {
		left = max_t(long, until - jiffies, 1);
		/* If a signal ends the wait, it begins again on the way to the handler. */
		pt_hooks_want_user_return();
	}
	local_irq_enable();
	return left;
}

static void pt_hold_wait(struct callback_head *work)
{
	struct pt_task *data = container_of(work, struct pt_task, rcu_head);
	struct pt_capture *capture = data->capture;
	wait_queue_head_t *queue;

	while (!(current->flags & PF_EXITING) && !signal_pending(current)) {
		int seen = atomic_read_acquire(&capture->notifications);
		long left = pt_hold_recheck(data, true, &queue);
		u64 start = ktime_get_ns();

		if (!left)
			break;
		wait_event_freezable_timeout(*queue, atomic_read(&capture->notifications) != seen,
					     left);
		atomic64_add(ktime_get_ns() - start, &capture->held_ns);
	}
	pt_hold_recheck(data, false, &queue);

	pt_capture_put(capture);
	pt_task_put(data);
	module_put(THIS_MODULE);
}

static void pt_hold_queue(struct pt_task *data)
{
	if (data->hold_queued || !refcount_inc_not_zero(&data->refcount))
		return;

	init_task_work(&data->rcu_head, pt_hold_wait);
	if (pt_task_work_add(&data->rcu_head)) {
		pt_task_put(data);
		return;
	}
	/* Task work cannot be cancelled from a module. The event on this CPU still pins both. */
	data->hold_queued = true;
	kref_get(&data->capture->ref);
	__module_get(THIS_MODULE);

	/* No traced code runs before the wait, but a long system call would fill the margin with MTCs. */
	data->held = true;
	pt_hooks_update_gate();
	pt_request(PT_REQUEST_UPDATE);
}

static void pt_hold_interrupt(struct irq_work *work)
{
	struct pt_task *data;

	rcu_read_lock();
	data = pt_task_find(current);
	if (data && pt_hold_due(data))
		pt_hold_queue(data);
	rcu_read_unlock();
}

void __init pt_hold_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(pt_cpu, cpu).hold_work = IRQ_WORK_INIT_HARD(pt_hold_interrupt);
}

void pt_hold_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(pt_cpu, cpu).hold_work);
}
