// SPDX-License-Identifier: GPL-2.0
/*
 * PTCAP_LOSSLESS: makes a thread wait for the reader when its buffer nears STOP,
 * or a ring of its sideband is half full.
 *
 * A full buffer is noticed in NMI or on the switch path. The rings are checked at
 * each return to user mode, since a thread makes sideband only in the kernel. The
 * thread sleeps in task work, where no system call is in progress, so the
 * program sees nothing but time pass. Task work cannot be added in an interrupt,
 * so the way there is:
 *
 *   NMI -> irq_work -> user-return notifier -> irq_work -> task work
 *
 * The notifier runs after the kernel's last look for task work. The irq_work
 * after it brings the thread back into the kernel.
 */
#include <linux/freezer.h>

#include "compat/compat.h"
#include "core/capture.h"
#include "core/context.h"
#include "core/task_work.h"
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
	struct pt_capture *capture = data->capture;
	struct pt_guard *guard;

	if (!pt_hold_applies(data))
		return 0;
	guard = pt_guard_to_wait_for(&capture->guards, &capture->sleepers, capture->options);
	*queue = guard ? &guard->queue : &capture->sleepers.queue;
	return guard ? guard->hold_until : this_cpu_read(pt_cpu.hold_until);
}

static bool pt_hold_due(const struct pt_task *data)
{
	wait_queue_head_t *queue;

	return pt_hold_until(data, &queue);
}

/*
 * Turns the thread's trace off or on again. It is off from when a hold is due, because each start
 * writes timing packets, and many wake-ups would fill the margin with those. A long system call
 * before the hold would fill the margin too.
 */
static void pt_hold_set(struct pt_task *data, bool held, unsigned int request)
{
	data->held = held;
	pt_hooks_update_gate();
	pt_request(request);
	pt_hooks_want_user_return();
}

/* Checks the rings of the CPU that the thread is on by now. Return: jiffies to wait, or 0. */
static long pt_hold_recheck(struct pt_capture *capture, wait_queue_head_t **queue)
{
	unsigned long until = 0;
	struct pt_task *data;

	local_irq_disable();
	rcu_read_lock();
	data = pt_task_find_in(capture, current);
	if (data) {
		pt_hold_set(data, true, PT_REQUEST_PUBLISH);
		until = pt_hold_until(data, queue);
	}
	rcu_read_unlock();
	local_irq_enable();
	return until ? max_t(long, until - jiffies, 1) : 0;
}

/* If a signal ends the sleep, the hold begins again when the thread returns to run the handler. */
static void pt_hold_wait(const struct pt_task_work *work)
{
	struct pt_capture *capture = work->capture;
	struct pt_sleepers *sleepers = &capture->sleepers;
	wait_queue_head_t *queue;

	while (!(current->flags & PF_EXITING) && !signal_pending(current)) {
		int seen = atomic_read_acquire(&sleepers->wakeups);
		long left = pt_hold_recheck(capture, &queue);
		u64 start = ktime_get_ns();

		if (!left)
			break;
		wait_event_freezable_timeout(*queue, atomic_read(&sleepers->wakeups) != seen, left);
		atomic64_add(ktime_get_ns() - start, &sleepers->held_ns);
	}
}

/*
 * Each return to user mode turns a held thread's trace on again, even if the hold must go on: the
 * CPU may run a few of the thread's instructions before it takes the interrupt that brings the
 * thread back. If there is no spare for task work, the thread runs on, perhaps into a gap.
 */
void pt_hold_on_user_return(struct pt_task *data)
{
	struct pt_task_work *work;

	if (data->held)
		pt_hold_set(data, false, PT_REQUEST_UPDATE);
	work = pt_hold_due(data) ? pt_task_work_take(data->capture) : NULL;
	if (work) {
		pt_task_work_add(work, pt_hold_wait);
		pt_request_hold();
	}
}

static void pt_hold_interrupt(struct irq_work *work)
{
	struct pt_task *data;

	rcu_read_lock();
	data = pt_task_find(current);
	if (data && pt_hold_due(data))
		pt_hold_set(data, true, PT_REQUEST_UPDATE);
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
