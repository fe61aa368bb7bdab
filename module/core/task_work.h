/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns a capture's supply of task work: code that a thread runs before it returns to user mode, and
 * in which it may sleep.
 */
#ifndef PTCAP_TASK_WORK_H
#define PTCAP_TASK_WORK_H

#include "core/capture.h"

/**
 * struct pt_task_work - a piece of work
 * @file: the spare whose private_data this is
 * @capture: holds a reference, or is NULL until the work is taken
 * @task: the thread that took it
 * @run: the function that does the work
 * @ticket: of a wait; task/wait.c sets it before it adds the work
 * @is_untimed: the wait for @ticket has no time limit
 */
struct pt_task_work {
	struct file *file;
	struct pt_capture *capture;
	struct task_struct *task;
	void (*run)(const struct pt_task_work *work);
	s64 ticket;
	bool is_untimed;
};

/* Makes the spares that the capture lacks. It sleeps. Return: 0 or -errno. */
int pt_task_work_supply(struct pt_capture *capture);

/*
 * pt_task_work_take() returns work that must go to pt_task_work_add(). It returns NULL if no
 * spare is left, and always in an interrupt. Neither takes a lock.
 */
struct pt_task_work *pt_task_work_take(struct pt_capture *capture);
void pt_task_work_add(struct pt_task_work *work, void (*run)(const struct pt_task_work *work));

#endif
