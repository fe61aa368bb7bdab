/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out who traces a thread. */
#ifndef PTCAP_HOLDER_H
#define PTCAP_HOLDER_H

#include <linux/perf_event.h>

/* Return: a trace event that perf schedules with @task, or NULL. Under RCU, or with interrupts off. */
struct perf_event *pt_own_event_of(struct task_struct *task);

/* Return: the process that traces thread @tid, or 0. Both are in the caller's PID namespace. */
pid_t pt_holder_of(u64 tid);

#endif
