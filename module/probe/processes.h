/* SPDX-License-Identifier: GPL-2.0 */
/* The address spaces that a request for probes names. */
#ifndef PTCAP_PROCESSES_H
#define PTCAP_PROCESSES_H

#include <linux/mm_types.h>

struct pt_processes;

/* Sleeps. Return: the address spaces of those threads that still have one, or an ERR_PTR. */
struct pt_processes *pt_processes_get(const s32 __user *tids, u32 nr_tids);
void pt_processes_put(struct pt_processes *processes);

bool pt_processes_have(const struct pt_processes *processes, const struct mm_struct *mm);

#endif
