// SPDX-License-Identifier: GPL-2.0
/*
 * Per-task data. A module has no slot in task_struct, so this is a hash table
 * keyed by its address. A thread belongs to one capture at most.
 *
 * An entry goes at sched_process_free, which comes a grace period after the
 * task was unhashed. So a task that is seen hashed under RCU can be inserted,
 * and its entry is gone before the address is used again.
 */
#include <linux/hashtable.h>
#include <linux/sched/signal.h>

#include "compat/compat.h"
#include "task/data.h"
#include "task/stack.h"

/* Protects changes to the table, and pt_global_user. RCU callbacks take it too. */
static DEFINE_SPINLOCK(pt_tasks_lock);
static DEFINE_HASHTABLE(pt_tasks, 12);
static struct pt_capture *pt_global_user;

static struct kmem_cache *pt_task_cache;
static struct kmem_cache *pt_stack_cache;
static atomic_long_t pt_nr_tasks;

long pt_task_count(void)
{
	return atomic_long_read(&pt_nr_tasks);
}

static struct pt_task *pt_task_alloc(struct pt_capture *capture, gfp_t gfp)
{
	struct pt_task *data = kmem_cache_zalloc(pt_task_cache, gfp);

	if (!data)
		return NULL;
	if (capture->options & PTCAP_CALL_STACK) {
		data->ctx_cache = pt_stack_cache;
		data->data = kmem_cache_zalloc(data->ctx_cache, gfp);
		if (!data->data) {
			kmem_cache_free(pt_task_cache, data);
			return NULL;
		}
	}
	refcount_set(&data->refcount, 1);
	data->global = !capture->per_task;
	data->capture = capture;
	atomic_long_inc(&pt_nr_tasks);
	return data;
}

static void pt_task_free_rcu(struct rcu_head *head)
{
	struct pt_task *data = container_of(head, struct pt_task, rcu_head);

	if (data->data)
		kmem_cache_free(data->ctx_cache, data->data);
	kmem_cache_free(pt_task_cache, data);
	atomic_long_dec(&pt_nr_tasks);
}

void pt_task_put(struct pt_task *data)
{
	if (refcount_dec_and_test(&data->refcount))
		call_rcu(&data->rcu_head, pt_task_free_rcu);
}

struct pt_task *pt_task_find(const struct task_struct *task)
{
	struct pt_task *data;

	hash_for_each_possible_rcu(pt_tasks, data, node, (unsigned long)task)
		if (data->task == task)
			return data;
	return NULL;
}

/* Uses up @data. Return: 0, or -EBUSY if the task belongs to another capture. */
static int pt_task_insert_locked(struct pt_task *data, struct task_struct *task)
{
	struct pt_task *old = pt_task_find(task);
	int err = old && old->capture != data->capture ? -EBUSY : 0;

	if (old) {
		pt_task_put(data);
	} else {
		data->task = task;
		hash_add_rcu(pt_tasks, &data->node, (unsigned long)task);
	}
	return err;
}

static int pt_task_insert(struct pt_task *data, struct task_struct *task)
{
	int err;

	spin_lock_bh(&pt_tasks_lock);
	err = pt_task_insert_locked(data, task);
	spin_unlock_bh(&pt_tasks_lock);
	return err;
}

static void pt_task_remove_locked(struct pt_task *data)
{
	hash_del_rcu(&data->node);
	pt_task_put(data);
}

int pt_task_attach(struct pt_capture *capture, struct task_struct *task)
{
	struct pt_task *data = pt_task_alloc(capture, GFP_KERNEL);
	int err = -ESRCH;

	if (!data)
		return -ENOMEM;

	rcu_read_lock();
	if (pid_alive(task))
		err = pt_task_insert(data, task);
	else
		pt_task_put(data);
	rcu_read_unlock();
	return err;
}

/* Uses up @spare. Return: -EAGAIN if it needs another, which it cannot wait for under RCU. */
static int pt_task_attach_existing(struct pt_capture *capture, struct pt_task *spare)
{
	struct task_struct *process, *thread;
	int err = 0;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		struct pt_task *data;

		if (pt_task_find_in(capture, thread))
			continue;
		data = spare ?: pt_task_alloc(capture, GFP_NOWAIT | __GFP_NOWARN);
		spare = NULL;
		err = data ? pt_task_insert(data, thread) : -EAGAIN;
		if (err)
			goto unlock;
	}
unlock:
	rcu_read_unlock();
	if (spare)
		pt_task_put(spare);
	return err;
}

/* After a failure the caller unwinds with pt_task_detach_all(). */
int pt_task_attach_global(struct pt_capture *capture)
{
	int err = -EBUSY;

	/* First, so that a new thread is seen by the walk, or by pt_task_fork(), or by both. */
	spin_lock_bh(&pt_tasks_lock);
	if (!pt_global_user) {
		pt_global_user = capture;
		err = -EAGAIN;
	}
	spin_unlock_bh(&pt_tasks_lock);

	while (err == -EAGAIN) {
		struct pt_task *spare = pt_task_alloc(capture, GFP_KERNEL);

		err = spare ? pt_task_attach_existing(capture, spare) : -ENOMEM;
	}
	return err;
}

void pt_task_detach_all(struct pt_capture *capture)
{
	struct hlist_node *next;
	struct pt_task *data;
	unsigned int bucket;

	spin_lock_bh(&pt_tasks_lock);
	if (pt_global_user == capture)
		pt_global_user = NULL;
	hash_for_each_safe(pt_tasks, bucket, next, data, node)
		if (data->capture == capture)
			pt_task_remove_locked(data);
	spin_unlock_bh(&pt_tasks_lock);
}

static struct pt_capture *pt_task_heir(const struct pt_task *parent)
{
	if (parent && !parent->global && READ_ONCE(parent->capture->inherit))
		return parent->capture;
	return pt_global_user;
}

/**
 * pt_task_fork() - give data to a child of the current thread, before it first runs
 * @child: the new task
 * @same_stack: it will return through its parent's frames
 */
void pt_task_fork(struct task_struct *child, bool same_stack)
{
	struct pt_task *parent, *data = NULL;
	struct pt_capture *capture;

	rcu_read_lock();
	spin_lock_bh(&pt_tasks_lock);
	parent = pt_task_find(current);
	capture = pt_task_heir(parent);
	if (capture) {
		data = pt_task_alloc(capture, GFP_ATOMIC | __GFP_NOWARN);
		if (!data)
			atomic_inc(&capture->missed_tasks);
	}

	if (data && same_stack && parent && parent->capture == capture) {
		data->window_sp = parent->window_sp;
		data->window_depth = parent->window_depth;
		if (data->data)
			pt_stack_of_current(capture, data->data);
	}
	if (data)
		pt_task_insert_locked(data, child);
	spin_unlock_bh(&pt_tasks_lock);
	rcu_read_unlock();
}

void pt_task_free(struct task_struct *task)
{
	struct pt_task *data;

	rcu_read_lock();
	spin_lock_bh(&pt_tasks_lock);
	data = pt_task_find(task);
	if (data)
		pt_task_remove_locked(data);
	spin_unlock_bh(&pt_tasks_lock);
	rcu_read_unlock();
}

int __init pt_task_init(void)
{
	/* Unmerged, so that /proc/slabinfo shows what a capture costs. */
	pt_task_cache = kmem_cache_create("ptcap_task", sizeof(struct pt_task), 0, SLAB_NO_MERGE,
					  NULL);
	pt_stack_cache = kmem_cache_create("ptcap_stack", sizeof(struct pt_lbr_stack),
					   PT_LBR_ALIGN, SLAB_NO_MERGE, NULL);
	if (pt_task_cache && pt_stack_cache)
		return 0;
	pt_task_exit();
	return -ENOMEM;
}

void pt_task_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(pt_stack_cache);
	kmem_cache_destroy(pt_task_cache);
}
