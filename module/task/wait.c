// SPDX-License-Identifier: GPL-2.0
/*
 * A BPF program cannot sleep, so the wait is task work, which runs before the
 * thread executes another instruction of its own. The program may have been
 * called under any lock, which is why the work comes from a fixed pool.
 */
#include <linux/module.h>

#include "compat/compat.h"
#include "core/context.h"
#include "task/wait.h"

/**
 * struct pt_wait - one thread's wait, which only that thread touches
 * @work: its task work
 * @capture: holds a reference
 * @ticket: it is over when the capture's count of ended waits reaches this
 */
struct pt_wait {
	struct callback_head work;
	struct pt_capture *capture;
	s64 ticket;
};

static struct pt_wait pt_waits[PTCAP_MAX_WAITS];
static DECLARE_BITMAP(pt_waits_used, PTCAP_MAX_WAITS);

/* Only a fatal signal ends it early. After a handler the thread would run on with no probe. */
static void pt_wait_sleep(struct callback_head *work)
{
	struct pt_wait *wait = container_of(work, struct pt_wait, work);
	struct pt_capture *capture = wait->capture;

	if (!(current->flags & PF_EXITING))
		wait_event_killable_timeout(capture->holds,
					    atomic64_read(&capture->waits_ended) >= wait->ticket,
					    msecs_to_jiffies(PTCAP_WAIT_MS));
	clear_bit_unlock(wait - pt_waits, pt_waits_used);
	pt_capture_put(capture);
	module_put(THIS_MODULE);
}

u64 pt_wait_begin(struct pt_capture *capture)
{
	struct pt_wait *wait;
	unsigned int i;

	/* In an interrupt, the current thread is not the one that asks. */
	if (!in_task() || (current->flags & PF_KTHREAD) || this_cpu_read(pt_cpu.capture) != capture)
		return 0;
	do {
		i = find_first_zero_bit(pt_waits_used, PTCAP_MAX_WAITS);
		if (i >= PTCAP_MAX_WAITS)
			return 0;
	} while (test_and_set_bit_lock(i, pt_waits_used));

	wait = &pt_waits[i];
	init_task_work(&wait->work, pt_wait_sleep);
	if (pt_task_work_add(&wait->work)) {
		clear_bit_unlock(i, pt_waits_used);
		return 0;
	}
	/* The work cannot run before this thread has left the verb, whose event pins both. */
	kref_get(&capture->ref);
	__module_get(THIS_MODULE);
	wait->capture = capture;
	wait->ticket = atomic64_inc_return(&capture->waits_begun);
	return wait->ticket;
}

u64 pt_wait_end_one(struct pt_capture *capture)
{
	atomic64_inc(&capture->waits_ended);
	irq_work_queue(&capture->notify_work);
	return 1;
}

void pt_wait_end_all(struct pt_capture *capture)
{
	atomic64_set(&capture->waits_ended, S64_MAX / 2);
	wake_up_all(&capture->holds);
}
