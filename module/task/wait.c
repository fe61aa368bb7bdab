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

/*
 * Only a fatal signal ends a wait early: after any other, the thread would run on before its probe
 * is set. An untimed wait also wakes up now and then, or the kernel would report the thread as
 * hung.
 */
static void pt_wait_sleep(const struct pt_task_work *work)
{
	struct pt_capture *capture = work->capture;

	while (!wait_event_killable_timeout(capture->sleepers.queue, pt_wait_is_over(work),
					    msecs_to_jiffies(PTCAP_WAIT_MS))) {
		if (!work->is_untimed) {
			atomic64_set(&capture->waits.late, work->ticket);
			return;
		}
	}
}

/*
 * Task work runs newest first, so the files that an exec has closed would stay open during the
 * wait, and the reader may be waiting for one of them to close. So queue the wait once more, which
 * makes it run after their release.
 */
static void pt_wait_go_last(const struct pt_task_work *work)
{
	struct pt_task_work *later = pt_task_work_take(work->capture);

	if (!later) {
		pt_wait_sleep(work);
		return;
	}
	later->ticket = work->ticket;
	later->is_untimed = work->is_untimed;
	pt_task_work_add(later, pt_wait_sleep);
}

static u64 pt_wait_queue(struct pt_capture *capture, bool is_untimed)
{
	struct pt_task_work *work = pt_task_work_take(capture);
	s64 ticket;

	if (!work)
		return 0;
	ticket = atomic64_inc_return(&capture->waits.begun);
	work->ticket = ticket;
	work->is_untimed = is_untimed;
	pt_task_work_add(work, pt_wait_go_last);
	return ticket;
}

u64 pt_wait_begin(struct pt_capture *capture)
{
	if (atomic64_read(&capture->waits.ended) < atomic64_read(&capture->waits.late))
		return 0;
	return pt_wait_queue(capture, false);
}

u64 pt_wait_begin_untimed(struct pt_capture *capture)
{
	return pt_wait_queue(capture, true);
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
