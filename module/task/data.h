/* SPDX-License-Identifier: GPL-2.0 */
/* Owns what captures keep for each of their threads, and the table in which it is found. */
#ifndef PTCAP_TASK_DATA_H
#define PTCAP_TASK_DATA_H

#include <linux/refcount.h>
#include <linux/sched.h>

#include "core/capture.h"

/**
 * struct pt_task - what a capture keeps for one thread
 * @rcu_head: frees it after a grace period
 * @refcount: its users, of which the table is the only one today
 * @global: that capture is the system-wide user
 * @ctx_cache: where @data came from
 * @data: a struct pt_lbr_stack if the capture keeps call stacks, or NULL
 * @node: in the table, or in the reserve
 * @task: the key; never followed
 * @capture: valid under the table's lock, or if this CPU traces for it; others only compare it
 * @offered_by: the event that brought it, or NULL; it counts only once perf has accepted that
 * @window_sp: the user stack pointer at the outermost entry into a window
 * @window_depth: how many entries have not been left
 * @held: its trace is off, from when a hold is due until it next returns to user mode
 *
 * Only the thread itself changes @data's contents and the last three members.
 */
struct pt_task {
	struct rcu_head rcu_head;
	refcount_t refcount;
	int global;
	struct kmem_cache *ctx_cache;
	void *data;

	struct hlist_node node;
	struct task_struct *task;
	struct pt_capture *capture;
	const struct perf_event *offered_by;

	unsigned long window_sp;
	unsigned int window_depth;
	bool held;
};

long pt_task_count(void);

/* These sleep, and need the hooks, which keep the table in step with fork and exit. */
int pt_task_offer(struct pt_capture *capture, const struct perf_event *event);
void pt_task_end_offer(const struct perf_event *event);
int pt_task_attach_global(struct pt_capture *capture);
void pt_task_detach_all(struct pt_capture *capture);

void pt_task_fork(struct task_struct *child, bool same_stack);
void pt_task_free(struct task_struct *task);

/* Under rcu_read_lock(), or with interrupts off; NMI is fine. */
struct pt_task *pt_task_find(const struct task_struct *task);

static inline struct pt_task *pt_task_find_in(const struct pt_capture *capture,
					      const struct task_struct *task)
{
	struct pt_task *data = pt_task_find(task);

	return data && data->capture == capture ? data : NULL;
}

#endif
