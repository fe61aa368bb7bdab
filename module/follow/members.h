/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which threads belong to which follower, and tells its reader. */
#ifndef PTCAP_MEMBERS_H
#define PTCAP_MEMBERS_H

#include "task/follower.h"

void pt_members_init(void);

/* Threads can join @follower between these calls. Afterwards, those that did are still members. */
void pt_members_open(struct pt_follower *follower);
void pt_members_close(struct pt_follower *follower);

/* Carries out @request, and may set its busy_tid. This sleeps, and its callers exclude each other. */
int pt_members_add(struct pt_follower *follower, struct ptcap_follow_request *request);

/* The hooks call these, in any context but NMI. */
void pt_members_fork(struct task_struct *child, bool same_stack);
void pt_members_moved(struct task_struct *task, bool whole_process);
void pt_members_new_cgroup(u64 id, const char *name);
/* On the CPU that has come online */
void pt_members_cpu_online(void);

#endif
