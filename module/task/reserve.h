/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the memory of per-task data, and a reserve of it for new threads. */
#ifndef PTCAP_TASK_RESERVE_H
#define PTCAP_TASK_RESERVE_H

#include "task/data.h"

int pt_reserve_init(void);
void pt_reserve_exit(void);

/* Return: data for a capture with @options, which is no capture's yet, or NULL. */
struct pt_task *pt_task_alloc(u64 options, gfp_t gfp);
void pt_task_destroy(struct pt_task *data);

/* These sleep. Between them, pt_reserve_take() may be called in any context but NMI. */
void pt_reserve_get(u64 options);
void pt_reserve_put(u64 options);
struct pt_task *pt_reserve_take(u64 options);

/*
 * Fills the reserves now, as the irq_work would later. On PREEMPT_RT the caller must be
 * preemptible.
 */
void pt_reserve_refill(void);

#endif
