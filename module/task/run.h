/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run is the time for which a member of a following capture has a CPU. run.c logs each run, and
 * gives the CPU's trace unit to that capture's event. The trace stays paused until the caller has
 * opened the thread's gate.
 *
 * These functions need interrupts off, except pt_run_note_waker(). None may be called in NMI, and
 * so none can interrupt pt_request().
 */
#ifndef PTCAP_RUN_H
#define PTCAP_RUN_H

#include "task/data.h"
#include "uapi/ptcap_follow.h"

/* @data is the per-task data of @task, or NULL. Return: the follower that traces @task, or NULL. */
static inline struct pt_follower *pt_follower_of(const struct task_struct *task,
						 const struct pt_task *data)
{
	if (!data || data->member.awaits_exec || (task->flags & PF_EXITING))
		return NULL;
	return data->follower;
}

/* Return: the size of the current process's code, or 0 once the thread has dropped its memory. */
static inline unsigned long pt_code_pages(void)
{
	return current->mm ? READ_ONCE(current->mm->exec_vm) : 0;
}

/* The switch hook ends the run of the current thread, if it has one, and begins that of @next. */
void pt_run_end(enum ptcap_log_type why, struct task_struct *next, const struct pt_task *next_data);
void pt_run_begin(struct task_struct *next, struct pt_task *data);

/* @task has this CPU, and may have joined or left a capture, or got or lost an event. */
void pt_run_update(struct task_struct *task, struct pt_task *data);

/* Takes the trace unit from the follower's event that has it, which publishes its head. */
void pt_run_release_unit(void);

/*
 * Frees the trace unit for an event that perf schedules. Return: 0, or -EBUSY if another such event
 * has it.
 */
int pt_run_give_way(void);

/* The current thread, or an interrupt, is waking the member with @data. */
void pt_run_note_waker(struct pt_task *data);
/* The current thread has had a page fault at @ip. */
void pt_run_note_fault(unsigned long ip);

#endif
