/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows threads through fork, exec, switches, returns to user mode and their end,
 * for as long as some capture has per-task data.
 */
#ifndef PTCAP_HOOKS_H
#define PTCAP_HOOKS_H

#include <linux/sched.h>

void pt_hooks_init(void);
void pt_hooks_exit(void);

/* These sleep, and their callers exclude each other. */
int pt_hooks_get(void);
void pt_hooks_put(void);

/* These need interrupts off, and only the last is safe in NMI. */
void pt_hooks_event_added(bool of_cgroup);
void pt_hooks_want_user_return(void);
void pt_hooks_update_gate(void);

#endif
