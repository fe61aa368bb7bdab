/* SPDX-License-Identifier: GPL-2.0 */
/* Owns a capture's supply of task work: code that a thread runs, and may sleep in, before user mode. */
#ifndef PTCAP_TASK_WORK_H
#define PTCAP_TASK_WORK_H

#include "core/capture.h"

/**
 * struct pt_task_work - a piece of work
 * @file: the spare whose private_data this is
 * @capture: holds a reference, or is NULL until the work is taken
 * @task: the thread that took it
 * @run: does it
 * @ticket: for that thread to set before it adds the work
 */
struct pt_task_work {
	struct file *file;
	struct pt_capture *capture;
	struct task_struct *task;
	void (*run)(const struct pt_task_work *work);
	s64 ticket;
};

/* These sleep. The first may be repeated, and returns 0 or -errno. */
int pt_task_work_supply(struct pt_capture *capture);
void pt_task_work_free(struct pt_capture *capture);

/* The first returns NULL, as always in an interrupt, or work for the second. They take no lock. */
struct pt_task_work *pt_task_work_take(struct pt_capture *capture);
void pt_task_work_add(struct pt_task_work *work, void (*run)(const struct pt_task_work *work));

#endif
