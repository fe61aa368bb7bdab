// SPDX-License-Identifier: GPL-2.0
/*
 * No thread slips between a request and a fork. A request first makes its rule known to the fork
 * hook, and then walks the threads. The kernel lists a new thread before it calls that hook, so
 * either the hook knows the rule or the walk finds the thread.
 *
 * For a cgroup, the rule is the cgroup's ID. For a process, the rule is that its leader is a
 * member, which is why the leader joins before the other threads.
 */
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "core/ipi.h"
#include "follow/cgroup.h"
#include "follow/members.h"
#include "task/data.h"
#include "task/holder.h"
#include "task/hooks.h"
#include "task/reserve.h"
#include "task/run.h"

/* Protects pt_followers, each follower's target and news, and every decision to join or leave. */
static DEFINE_RAW_SPINLOCK(pt_members_lock);
static LIST_HEAD(pt_followers);

static DEFINE_PER_CPU(struct pt_ipi, pt_member_ipis);

static void pt_member_changed_here(void *ipi)
{
	pt_ipi_acknowledge(ipi);
	pt_hooks_refresh();
}

/*
 * Makes the CPU of @task notice that it has joined or left a capture. If @task has left that CPU by
 * then, the switch hook has seen the change.
 */
static void pt_member_changed(struct task_struct *task)
{
	/* This orders the change before the load, and pairs with the barrier in __schedule(). */
	smp_mb();
	pt_ipi_send(&pt_member_ipis, task_cpu(task));
}

static void pt_tell(struct pt_follower *follower, enum ptcap_log_type type, struct task_struct *task)
{
	struct task_struct *parent = rcu_dereference(task->real_parent);
	struct ptcap_log_entry entry = {
		.time = local_clock(),
		.type = type,
		.pid = pt_follower_pid(follower, task),
		.tid = pt_follower_tid(follower, task),
		.other_pid = pt_follower_pid(follower, parent),
		.other_tid = pt_follower_tid(follower, parent),
	};

	pt_log_add(&follower->news, &entry);
	if (type == PTCAP_LOG_JOINED || type == PTCAP_LOG_MISSED)
		pt_log_wake_reader(&follower->news);
}

static struct pt_follower *pt_follower_with(const struct task_struct *task)
{
	const struct pt_task *data = pt_task_find(task);

	return data ? data->follower : NULL;
}

static bool pt_may_join(const struct pt_follower *follower, struct task_struct *task)
{
	return !list_empty(&follower->node) && pid_alive(task) &&
	       READ_ONCE(task->mm) != follower->capture->key.mm && pt_follower_with(task) != follower;
}

static struct pt_task *pt_member_create(struct pt_follower *follower, struct task_struct *task)
{
	struct pt_task *data = pt_reserve_take(follower->capture->options);

	if (data) {
		data->follower = follower;
		data->member.pid = pt_follower_pid(follower, task);
		data->member.tid = pt_follower_tid(follower, task);
	}
	return data;
}

/*
 * Makes a member of @task, which may be running. Return: 0, -ENOMEM, or -EBUSY if another capture
 * has it.
 */
static int pt_member_join(struct pt_follower *follower, struct task_struct *task)
{
	struct pt_task *data = pt_member_create(follower, task);
	bool process_is_known = pt_follower_with(task->group_leader) == follower;
	int err;

	if (!data)
		return -ENOMEM;
	data->member.awaits_exec = follower->kind == PTCAP_FOLLOW_COMMAND;
	data->member.asleep = true;
	/* The news comes before anything that the thread does as a member. */
	if (!process_is_known && !pt_task_find(task))
		pt_tell(follower, PTCAP_LOG_JOINED, task);
	err = pt_task_insert(follower->capture, data, task);
	if (!err)
		pt_member_changed(task);
	return err;
}

static bool pt_follows_descent(const struct pt_follower *follower)
{
	return follower && follower->kind <= PTCAP_FOLLOW_COMMAND;
}

static bool pt_follows_cgroup_of(const struct pt_follower *follower, struct task_struct *task)
{
	return follower->cgroup_id && pt_cgroup_contains(follower->cgroup_id, task);
}

static void pt_member_adopt(struct pt_follower *follower, struct task_struct *child, bool same_stack)
{
	bool of_member = pt_follower_with(current) == follower;
	struct pt_task *data;

	if (!pt_may_join(follower, child))
		return;
	data = pt_member_create(follower, child);
	if (data)
		data->member.code_pages = pt_code_pages();
	if (data && same_stack)
		pt_task_inherit(follower->capture, data);
	if (!data || pt_task_insert(follower->capture, data, child))
		pt_tell(follower, PTCAP_LOG_MISSED, child);
	else if (thread_group_leader(child))
		pt_tell(follower, of_member ? PTCAP_LOG_BORN : PTCAP_LOG_JOINED, child);
}

void pt_members_fork(struct task_struct *child, bool same_stack)
{
	struct pt_follower *follower, *parent;
	unsigned long flags;

	rcu_read_lock();
	raw_spin_lock_irqsave(&pt_members_lock, flags);
	parent = pt_follower_with(current);
	if (!parent)
		parent = pt_follower_with(current->group_leader);
	if (pt_follows_descent(parent))
		pt_member_adopt(parent, child, same_stack);

	list_for_each_entry(follower, &pt_followers, node) {
		if (pt_follows_cgroup_of(follower, child))
			pt_member_adopt(follower, child, same_stack);
		else if (follower == parent && follower->cgroup_id && thread_group_leader(child))
			pt_tell(follower, PTCAP_LOG_LEFT, child);
	}
	raw_spin_unlock_irqrestore(&pt_members_lock, flags);
	rcu_read_unlock();
}

/* Return: the follower that @task has left, or NULL. */
static struct pt_follower *pt_thread_moved(struct task_struct *task)
{
	struct pt_follower *follower, *left;
	unsigned long flags;

	/* A process can have more threads than the reserve has data. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		pt_reserve_refill();
	raw_spin_lock_irqsave(&pt_members_lock, flags);
	left = pt_follower_with(task);
	if (left && left->cgroup_id && !pt_follows_cgroup_of(left, task)) {
		pt_task_free(task);
		pt_member_changed(task);
	} else {
		left = NULL;
	}

	list_for_each_entry(follower, &pt_followers, node)
		if (pt_follows_cgroup_of(follower, task) && pt_may_join(follower, task) &&
		    pt_member_join(follower, task))
			pt_tell(follower, PTCAP_LOG_MISSED, task);
	raw_spin_unlock_irqrestore(&pt_members_lock, flags);
	return left;
}

/* The threads of a process can be in different cgroups. It has left once all of them have. */
static void pt_tell_if_left(struct pt_follower *follower, struct task_struct *process)
{
	struct task_struct *thread;
	unsigned long flags;

	for_each_thread(process, thread)
		if (pt_follower_with(thread) == follower && !(thread->flags & PF_EXITING))
			return;
	raw_spin_lock_irqsave(&pt_members_lock, flags);
	pt_tell(follower, PTCAP_LOG_LEFT, process);
	raw_spin_unlock_irqrestore(&pt_members_lock, flags);
}

void pt_members_moved(struct task_struct *task, bool whole_process)
{
	struct pt_follower *left, *follower;
	struct task_struct *thread;

	rcu_read_lock();
	left = pt_thread_moved(task);
	if (whole_process) {
		for_each_thread(task, thread) {
			follower = thread == task ? NULL : pt_thread_moved(thread);
			if (follower)
				left = follower;
		}
	}
	if (left)
		pt_tell_if_left(left, task);
	rcu_read_unlock();
}

/*
 * The cgroup_mkdir tracepoint fires before any thread can enter the cgroup, so no walk is needed.
 */
void pt_members_new_cgroup(u64 id, const char *name)
{
	struct pt_follower *follower;
	unsigned long flags;

	raw_spin_lock_irqsave(&pt_members_lock, flags);
	list_for_each_entry(follower, &pt_followers, node)
		if (follower->cgroup_path && !strcmp(follower->cgroup_path, name))
			follower->cgroup_id = id;
	raw_spin_unlock_irqrestore(&pt_members_lock, flags);
}

void pt_members_cpu_online(void)
{
	struct ptcap_log_entry entry = { .type = PTCAP_LOG_CPU_ONLINE };
	struct pt_follower *follower;

	raw_spin_lock_irq(&pt_members_lock);
	entry.time = local_clock();
	entry.tid = smp_processor_id();
	list_for_each_entry(follower, &pt_followers, node) {
		struct pt_follower_cpu *here = this_cpu_ptr(follower->cpus);

		here->lacks_event = !here->event;
		pt_log_add(&follower->news, &entry);
		pt_log_wake_reader(&follower->news);
	}
	raw_spin_unlock_irq(&pt_members_lock);
}

/**
 * struct pt_walk - a request that is being carried out, under rcu_read_lock()
 * @follower: the follower that threads join
 * @request: its busy_tid is set if a thread turns out to be in another capture
 * @nr_joined: how many threads have joined
 */
struct pt_walk {
	struct pt_follower *follower;
	struct ptcap_follow_request *request;
	unsigned long nr_joined;
};

static int pt_walk_thread(struct pt_walk *walk, struct task_struct *task)
{
	struct pt_follower *follower = walk->follower;
	int err = 0;

	pt_reserve_refill();
	raw_spin_lock_irq(&pt_members_lock);
	if (pt_may_join(follower, task) &&
	    (follower->kind != PTCAP_FOLLOW_CGROUP || pt_follows_cgroup_of(follower, task))) {
		err = pt_own_event_of(task) ? -EBUSY : pt_member_join(follower, task);
		walk->nr_joined++;
	}
	raw_spin_unlock_irq(&pt_members_lock);
	if (err == -EBUSY)
		walk->request->busy_tid = task_pid_vnr(task);
	return err;
}

static int pt_walk_process(struct pt_walk *walk, struct task_struct *process)
{
	struct task_struct *thread;
	int err;

	err = pt_walk_thread(walk, process->group_leader);
	if (err)
		return err;
	for_each_thread(process, thread) {
		err = pt_walk_thread(walk, thread);
		if (err)
			return err;
	}
	return 0;
}

/*
 * Adds the children of members until a pass finds none. Processes are listed in the order of their
 * birth, so a second pass seldom finds one.
 */
static int pt_walk_descendants(struct pt_walk *walk)
{
	struct task_struct *process;
	int err;

	do {
		walk->nr_joined = 0;
		for_each_process(process) {
			struct task_struct *parent = rcu_dereference(process->real_parent);

			if (pt_follower_with(parent->group_leader) != walk->follower)
				continue;
			err = pt_walk_process(walk, process);
			if (err)
				return err;
		}
	} while (walk->nr_joined);
	return 0;
}

static int pt_walk_from(struct pt_walk *walk, struct task_struct *task)
{
	int err;

	if (!task)
		return -ESRCH;
	if (walk->follower->kind == PTCAP_FOLLOW_THREAD)
		return pt_walk_thread(walk, task);
	err = pt_walk_process(walk, task);
	if (err)
		return err;
	return pt_walk_descendants(walk);
}

static int pt_walk_cgroup(struct pt_walk *walk)
{
	struct task_struct *process, *thread;
	int err;

	for_each_process_thread(process, thread) {
		if (!pt_cgroup_contains(READ_ONCE(walk->follower->cgroup_id), thread))
			continue;
		err = pt_walk_thread(walk, thread);
		if (err)
			return err;
	}
	return 0;
}

/*
 * The mkdir hook gets the name before the search begins. If the hook has set cgroup_id meanwhile,
 * its cgroup is at least as new as the one that the search found, so that ID stays.
 */
static int pt_watch_cgroup(struct pt_follower *follower, const struct ptcap_follow_request *request)
{
	char *name = pt_cgroup_name(request->id, u64_to_user_ptr(request->path));
	u64 id = 0;
	int err;

	if (IS_ERR(name))
		return PTR_ERR(name);
	raw_spin_lock_irq(&pt_members_lock);
	follower->cgroup_path = name;
	raw_spin_unlock_irq(&pt_members_lock);

	err = pt_cgroup_find(request->id, name, &id);
	raw_spin_lock_irq(&pt_members_lock);
	if (!follower->cgroup_id)
		follower->cgroup_id = id;
	raw_spin_unlock_irq(&pt_members_lock);
	return err;
}

int pt_members_add(struct pt_follower *follower, struct ptcap_follow_request *request)
{
	struct pt_walk walk = { .follower = follower, .request = request };
	bool by_cgroup = request->kind == PTCAP_FOLLOW_CGROUP;
	int err;

	if (request->kind > PTCAP_FOLLOW_CGROUP || request->reserved)
		return -EINVAL;
	if (follower->has_target && (by_cgroup || follower->kind != request->kind))
		return -EINVAL;
	raw_spin_lock_irq(&pt_members_lock);
	follower->has_target = true;
	follower->kind = request->kind;
	raw_spin_unlock_irq(&pt_members_lock);

	err = by_cgroup ? pt_watch_cgroup(follower, request) : 0;
	if (err)
		return err;
	rcu_read_lock();
	if (by_cgroup)
		err = pt_walk_cgroup(&walk);
	else
		err = pt_walk_from(&walk, pid_task(find_vpid(request->id), PIDTYPE_PID));
	rcu_read_unlock();
	return err;
}

void pt_members_open(struct pt_follower *follower)
{
	raw_spin_lock_irq(&pt_members_lock);
	list_add_tail(&follower->node, &pt_followers);
	raw_spin_unlock_irq(&pt_members_lock);
}

void pt_members_close(struct pt_follower *follower)
{
	raw_spin_lock_irq(&pt_members_lock);
	list_del_init(&follower->node);
	raw_spin_unlock_irq(&pt_members_lock);
}

void __init pt_members_init(void)
{
	pt_ipi_init(&pt_member_ipis, pt_member_changed_here);
}
