// SPDX-License-Identifier: GPL-2.0
/*
 * A BPF program cannot sleep, so the wait is task work, which runs before the
 * thread executes another instruction of its own.
 */
#include "core/task_work.h"
#include "task/wait.h"

static bool pt_wait_is_over(const struct pt_task_work *work)
{
	return (current->flags & PF_EXITING) ||
	       atomic64_read(&work->capture->waits.ended) >= work->ticket;
}

/* Only a fatal signal ends a wait early. After a handler the thread would run on with no probe. */
static void pt_wait_sleep(const struct pt_task_work *work)
{
	struct pt_capture *capture = work->capture;

	if (wait_event_killable_timeout(capture->sleepers.queue, pt_wait_is_over(work),
					msecs_to_jiffies(PTCAP_WAIT_MS)))
		return;
	atomic64_set(&capture->waits.late, work->ticket);
}

/* Waking up now and then keeps the kernel from reporting the thread as hung. */
static void pt_wait_sleep_untimed(const struct pt_task_work *work)
{
	while (!wait_event_killable_timeout(work->capture->sleepers.queue, pt_wait_is_over(work), HZ))
		;
}

static u64 pt_wait_queue(struct pt_capture *capture, void (*sleep)(const struct pt_task_work *work))
{
	struct pt_task_work *work = pt_task_work_take(capture);
	s64 ticket;

	if (!work)
		return 0;
	ticket = atomic64_inc_return(&capture->waits.begun);
	work->ticket = ticket;
	pt_task_work_add(work, sleep);
	return ticket;
}

u64 pt_wait_begin(struct pt_capture *capture)
{
	if (atomic64_read(&capture->waits.ended) < atomic64_read(&capture->waits.late))
		return 0;
	return pt_wait_queue(capture, pt_wait_sleep);
}

u64 pt_wait_begin_untimed(struct pt_capture *capture)
{
	return pt_wait_queue(capture, pt_wait_sleep_untimed);
}

u64 pt_wait_end_one(struct pt_capture *capture)
{
	atomic64_inc(&capture->waits.ended);
	pt_gates_notify(&capture->gates);
	return 1;
}

void pt_wait_end_all(struct pt_capture *capture)
{
	atomic64_set(&capture->waits.ended, S64_MAX / 2);
	wake_up_all(&capture->sleepers.queue);
}
