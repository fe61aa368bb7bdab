// SPDX-License-Identifier: GPL-2.0
/*
 * A BPF program cannot sleep, so the wait is task work, which runs before the
 * thread executes another instruction of its own.
 */
#include "core/context.h"
#include "core/task_work.h"
#include "task/wait.h"

/* Only a fatal signal ends it early. After a handler the thread would run on with no probe. */
static void pt_wait_sleep(const struct pt_task_work *work)
{
	struct pt_capture *capture = work->capture;

	if (!(current->flags & PF_EXITING))
		wait_event_killable_timeout(capture->holds,
					    atomic64_read(&capture->waits_ended) >= work->ticket,
					    msecs_to_jiffies(PTCAP_WAIT_MS));
}

u64 pt_wait_begin(struct pt_capture *capture)
{
	struct pt_task_work *work = NULL;
	s64 ticket;

	if (this_cpu_read(pt_cpu.capture) == capture)
		work = pt_task_work_take(capture);
	if (!work)
		return 0;
	ticket = atomic64_inc_return(&capture->waits_begun);
	work->ticket = ticket;
	pt_task_work_add(work, pt_wait_sleep);
	return ticket;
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
