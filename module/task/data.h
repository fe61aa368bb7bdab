/* SPDX-License-Identifier: GPL-2.0 */
/* Owns what captures keep for each of their threads, and the table in which it is found. */
#ifndef PTCAP_TASK_DATA_H
#define PTCAP_TASK_DATA_H

#include <linux/refcount.h>
#include <linux/sched.h>

#include "core/capture.h"

/* A thread that woke or displaced a member. Its @name is empty if it is a member too. */
struct pt_other {
	u32 pid;
	u32 tid;
	char name[TASK_COMM_LEN];
};

/**
 * struct pt_member - what a follower keeps for one thread
 * @pid: its process's ID, in the reader's namespace. We keep a copy because the kernel can
 *	detach a thread's IDs before its last switch
 * @tid: its own ID, in the same namespace
 * @awaits_exec: it is not traced before it has called execve(2)
 * @asleep: it was not runnable when it last left a CPU
 * @wake_type: the type of the log's entry for its next switch-in, if it is @asleep
 * @woken_at: the time of its latest wake-up, or 0 if it has had none since its last switch-in
 * @waker: the thread that woke it then
 * @code_pages: pt_code_pages() when it last left a CPU
 */
struct pt_member {
	u32 pid;
	u32 tid;
	bool awaits_exec;
	bool asleep;
	u8 wake_type;
	u64 woken_at;
	struct pt_other waker;
	unsigned long code_pages;
};

/**
 * struct pt_task - what a capture keeps for one thread
 * @rcu_head: frees it after a grace period
 * @refcount: its users, of which the table is the only one today
 * @global: @capture is the system-wide user, which has data for every thread
 * @ctx_cache: where @data came from
 * @data: a struct pt_lbr_stack if the capture keeps call stacks, or NULL
 * @node: in the table, or in the reserve
 * @task: the key; never dereferenced
 * @capture: the owner, which lives for a grace period after this data has left the table
 * @follower: that capture's, or NULL
 * @offered_by: the event for whose target it was made, or NULL. Lookups pass over the data
 *	until perf has accepted that event
 * @window_sp: the user stack pointer at the outermost entry into a window
 * @window_depth: how many entries have not been left
 * @held: its trace is off, from when a hold is due until it next returns to user mode
 * @member: only with a @follower
 *
 * Only the thread itself changes its window, @held and the contents of @data.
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
	struct pt_follower *follower;
	const struct perf_event *offered_by;

	unsigned long window_sp;
	unsigned int window_depth;
	bool held;
	struct pt_member member;
};

long pt_task_count(void);

/* These sleep, and need the hooks, which keep the table in step with fork and exit. */
int pt_task_offer(struct pt_capture *capture, const struct perf_event *event);
void pt_task_end_offer(const struct perf_event *event);
int pt_task_attach_global(struct pt_capture *capture);
void pt_task_detach_all(struct pt_capture *capture);

/*
 * The functions below are safe in any context but NMI. pt_task_insert() inserts or frees @data, and
 * returns -EBUSY if @task belongs to another capture.
 */
int pt_task_insert(struct pt_capture *capture, struct pt_task *data, struct task_struct *task);
/* Copies to @child the window and the call stack that @capture keeps for the current thread. */
void pt_task_inherit(const struct pt_capture *capture, struct pt_task *child);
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
