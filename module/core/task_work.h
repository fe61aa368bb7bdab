/* SPDX-License-Identifier: GPL-2.0 */
/* Owns a capture's supply of task work: code that a thread runs, and may sleep in, before user mode. */
#ifndef PTCAP_TASK_WORK_H
#define PTCAP_TASK_WORK_H

#include "core/capture.h"

/**
 * struct pt_task_work - a piece of work
 * @run: does it; NULL in a spare that has not been used
 * @capture: holds a reference
 * @ticket: for whoever has added the work, who may set it until the thread leaves the kernel
 */
struct pt_task_work {
	void (*run)(const struct pt_task_work *work);
	struct pt_capture *capture;
	s64 ticket;
};

/* These sleep. The first may be repeated, and returns 0 or -errno. */
int pt_task_work_supply(struct pt_capture *capture);
void pt_task_work_free(struct pt_capture *capture);

/* Return: the current thread's new work, or NULL, as always in an interrupt. It takes no lock. */
struct pt_task_work *pt_task_work_add(struct pt_capture *capture,
				      void (*run)(const struct pt_task_work *work));

#endif
