/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows threads through fork, exec, switches, returns to user mode and their end,
 * for as long as some capture has per-task data.
 */
#ifndef PTCAP_HOOKS_H
#define PTCAP_HOOKS_H

#include <linux/sched.h>

void pt_hooks_exit(void);

/* These sleep, and their callers exclude each other. */
int pt_hooks_get(void);
void pt_hooks_put(void);

/* The functions below need interrupts off. Only pt_hooks_update_gate() is safe in NMI. */
void pt_hooks_want_user_return(void);

/* These set the gate of this CPU's thread. The caller must then call pt_request(). */
void pt_hooks_event_added(bool of_cgroup);
void pt_hooks_update_gate(void);

/* Does for this CPU's thread what a switch to it would, after its capture or events have changed. */
void pt_hooks_refresh(void);

/* Whether the child of a fork will return through its parent's frames */
static inline bool pt_fork_keeps_stack(u64 clone_flags)
{
	return !(clone_flags & CLONE_VM) || (clone_flags & CLONE_VFORK);
}

#endif
