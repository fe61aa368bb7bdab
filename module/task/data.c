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
#include "task/reserve.h"
#include "task/stack.h"

/* Protects changes to the table, and pt_global_user. */
static DEFINE_RAW_SPINLOCK(pt_tasks_lock);
static DEFINE_HASHTABLE(pt_tasks, 12);
static struct pt_capture *pt_global_user;

static atomic_long_t pt_nr_tasks;

long pt_task_count(void)
{
	return atomic_long_read(&pt_nr_tasks);
}

static void pt_task_free_rcu(struct rcu_head *head)
{
	pt_task_destroy(container_of(head, struct pt_task, rcu_head));
	atomic_long_dec(&pt_nr_tasks);
}

static void pt_task_put(struct pt_task *data)
{
	if (refcount_dec_and_test(&data->refcount))
		call_rcu(&data->rcu_head, pt_task_free_rcu);
}

/* perf gives an event its context after it has checked the opener's right to the target. */
static bool pt_task_accepted(const struct pt_task *data)
{
	const struct perf_event *event = READ_ONCE(data->offered_by);

	return !event || READ_ONCE(event->ctx);
}

struct pt_task *pt_task_find(const struct task_struct *task)
{
	struct pt_task *data;

	hash_for_each_possible_rcu(pt_tasks, data, node, (unsigned long)task)
		if (data->task == task && pt_task_accepted(data))
			return data;
	return NULL;
}

/* Inserts or frees @data. Return: 0, or -EBUSY if the task belongs to another capture. */
static int pt_task_insert_locked(struct pt_capture *capture, struct pt_task *data,
				 struct task_struct *task)
{
	struct pt_task *old = pt_task_find(task);
	int err = old && old->capture != capture ? -EBUSY : 0;

	atomic_long_inc(&pt_nr_tasks);
	refcount_set(&data->refcount, 1);
	if (old) {
		pt_task_put(data);
	} else {
		data->global = capture == pt_global_user;
		data->capture = capture;
		data->task = task;
		hash_add_rcu(pt_tasks, &data->node, (unsigned long)task);
	}
	return err;
}

/* The caller holds rcu_read_lock(), and has seen that @task is alive. */
int pt_task_insert(struct pt_capture *capture, struct pt_task *data, struct task_struct *task)
{
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&pt_tasks_lock, flags);
	err = pt_task_insert_locked(capture, data, task);
	raw_spin_unlock_irqrestore(&pt_tasks_lock, flags);
	return err;
}

static void pt_task_remove_locked(struct pt_task *data)
{
	hash_del_rcu(&data->node);
	pt_task_put(data);
}

/**
 * pt_task_offer() - prepare data for the target of an event that is being opened
 * @capture: the event's
 * @event: it has not passed perf's checks yet
 *
 * Nothing finds the data, and no child inherits from it, until perf accepts @event.
 *
 * Return: 0, or -EBUSY if the target belongs to another capture, or another error.
 */
int pt_task_offer(struct pt_capture *capture, const struct perf_event *event)
{
	struct pt_task *data = pt_task_alloc(capture->options, GFP_KERNEL);
	struct task_struct *task = event->hw.target;
	int err = -ESRCH;

	if (!data)
		return -ENOMEM;

	data->offered_by = event;
	rcu_read_lock();
	if (pid_alive(task))
		err = pt_task_insert(capture, data, task);
	else
		pt_task_destroy(data);
	rcu_read_unlock();
	return err;
}

/* @event is being destroyed. Data that was accepted stays for as long as the capture. */
void pt_task_end_offer(const struct perf_event *event)
{
	struct hlist_node *next;
	struct pt_task *data;
	bool was_refused = false;

	raw_spin_lock_irq(&pt_tasks_lock);
	hash_for_each_possible_safe(pt_tasks, data, next, node, (unsigned long)event->hw.target) {
		if (data->offered_by != event)
			continue;
		was_refused = !event->ctx;
		if (was_refused)
			pt_task_remove_locked(data);
		else
			WRITE_ONCE(data->offered_by, NULL);
	}
	raw_spin_unlock_irq(&pt_tasks_lock);
	/*
	 * Older kernels free a refused event with no grace period, and pt_task_accepted() may still
	 * be reading it.
	 */
	if (was_refused)
		synchronize_rcu();
}

/*
 * Gives data to every thread that has none, and inserts or frees @spare. It cannot sleep for memory
 * under RCU, so it returns -EAGAIN if the caller should come back with another spare.
 */
static int pt_task_attach_existing(struct pt_capture *capture, struct pt_task *spare)
{
	struct task_struct *process, *thread;
	int err = 0;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		struct pt_task *data;

		if (pt_task_find_in(capture, thread))
			continue;
		data = spare ?: pt_task_alloc(capture->options, GFP_NOWAIT | __GFP_NOWARN);
		spare = NULL;
		err = data ? pt_task_insert(capture, data, thread) : -EAGAIN;
		if (err)
			goto unlock;
	}
unlock:
	rcu_read_unlock();
	if (spare)
		pt_task_destroy(spare);
	return err;
}

/* After a failure the caller unwinds with pt_task_detach_all(). */
int pt_task_attach_global(struct pt_capture *capture)
{
	int err = -EBUSY;

	/*
	 * Set pt_global_user before the walk, so that the walk or pt_task_fork(), or both, see each
	 * new thread.
	 */
	raw_spin_lock_irq(&pt_tasks_lock);
	if (!pt_global_user) {
		pt_global_user = capture;
		err = -EAGAIN;
	}
	raw_spin_unlock_irq(&pt_tasks_lock);

	while (err == -EAGAIN) {
		struct pt_task *spare = pt_task_alloc(capture->options, GFP_KERNEL);

		err = spare ? pt_task_attach_existing(capture, spare) : -ENOMEM;
	}
	return err;
}

/*
 * Removes the data of all threads of @capture. It first keeps forks from adding more, so that it
 * can drop the lock between buckets and never has interrupts off for long.
 */
void pt_task_detach_all(struct pt_capture *capture)
{
	struct hlist_node *next;
	struct hlist_head *bucket;
	struct pt_task *data;

	raw_spin_lock_irq(&pt_tasks_lock);
	if (pt_global_user == capture)
		pt_global_user = NULL;
	WRITE_ONCE(capture->members.inherit, false);
	raw_spin_unlock_irq(&pt_tasks_lock);

	for (bucket = pt_tasks; bucket < pt_tasks + HASH_SIZE(pt_tasks); bucket++) {
		if (hlist_empty(bucket))
			continue;
		raw_spin_lock_irq(&pt_tasks_lock);
		hlist_for_each_entry_safe(data, next, bucket, node)
			if (data->capture == capture)
				pt_task_remove_locked(data);
		raw_spin_unlock_irq(&pt_tasks_lock);
	}
}

static struct pt_capture *pt_task_heir(const struct pt_task *parent)
{
	if (parent && !parent->global && READ_ONCE(parent->capture->members.inherit))
		return parent->capture;
	return pt_global_user;
}

void pt_task_inherit(const struct pt_capture *capture, struct pt_task *child)
{
	const struct pt_task *parent = pt_task_find_in(capture, current);

	if (!parent)
		return;
	child->window_sp = parent->window_sp;
	child->window_depth = parent->window_depth;
	if (child->data)
		pt_stack_of_current(capture, child->data);
}

/**
 * pt_task_fork() - give data to a child of the current thread, before it first runs
 * @child: the new task
 * @same_stack: it will return through its parent's frames
 */
void pt_task_fork(struct task_struct *child, bool same_stack)
{
	struct pt_task *data = NULL;
	struct pt_capture *capture;
	unsigned long flags;

	rcu_read_lock();
	raw_spin_lock_irqsave(&pt_tasks_lock, flags);
	capture = pt_task_heir(pt_task_find(current));
	if (capture) {
		data = pt_reserve_take(capture->options);
		if (!data)
			atomic_inc(&capture->members.missed);
	}

	if (data && same_stack)
		pt_task_inherit(capture, data);
	if (data)
		pt_task_insert_locked(capture, data, child);
	raw_spin_unlock_irqrestore(&pt_tasks_lock, flags);
	rcu_read_unlock();
}

void pt_task_free(struct task_struct *task)
{
	struct hlist_node *next;
	struct pt_task *data;
	unsigned long flags;

	raw_spin_lock_irqsave(&pt_tasks_lock, flags);
	hash_for_each_possible_safe(pt_tasks, data, next, node, (unsigned long)task)
		if (data->task == task)
			pt_task_remove_locked(data);
	raw_spin_unlock_irqrestore(&pt_tasks_lock, flags);
}
