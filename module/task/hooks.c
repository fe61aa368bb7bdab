// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU's add and del cannot serve as the switch hook: between threads with cloned
 * contexts, the core calls neither.
 */
#include "compat/tracepoints.h"
#include "core/context.h"
#include "host/tracepoints.h"
#include "host/user_return.h"
#include "task/data.h"
#include "task/follower.h"
#include "task/hold.h"
#include "task/hooks.h"
#include "task/run.h"
#include "task/stack.h"

/* The thread that each CPU last switched to, or NULL if the hooks have seen no switch there. */
static DEFINE_PER_CPU(struct task_struct *, pt_incoming);

static void pt_on_user_return(struct user_return_notifier *notifier)
{
	struct pt_task *data;
	unsigned long flags;
	bool again = false;

	local_irq_save(flags);
	rcu_read_lock();
	data = pt_task_find(current);
	if (data) {
		pt_hold_on_user_return(data);
		again = data->data && pt_stack_on_user_return(data->data);
		again |= pt_hold_applies(data);
	}
	rcu_read_unlock();
	if (!again)
		pt_user_return_unregister();
	local_irq_restore(flags);
}

/*
 * Registers the user-return notifier. It stays, also across switches, until it has nothing to do.
 */
void pt_hooks_want_user_return(void)
{
	pt_user_return_register(pt_on_user_return);
}

static bool pt_task_blocked(const struct pt *pt, const struct pt_task *data)
{
	const struct pt_capture *capture = pt->capture;
	bool windowed = capture->options & PTCAP_WINDOWED;

	if (pt->followed && pt->running != capture->follower)
		return true;
	if (!data || data->capture != capture)
		return windowed;
	return data->held || (windowed && !data->window_depth);
}

/*
 * Whether this CPU's event may stay for the incoming thread, whose data is @data. At a switch the
 * event is still the outgoing thread's. If perf is about to remove it, opening the gate would only
 * start the trace for an instant.
 */
static bool pt_event_may_follow(const struct pt_capture *capture, const struct pt_task *data)
{
	return !capture->members.per_task || (data && data->capture == capture) ||
	       atomic_read(&capture->members.missed);
}

/*
 * Sets the gate for the thread that is about to run on this CPU. @data is that thread's, or NULL.
 * @added says that the CPU's event is known to be for that thread.
 */
static void pt_hooks_set_gate(struct pt *pt, const struct pt_task *data, bool added)
{
	if (pt->capture && (added || pt_event_may_follow(pt->capture, data)))
		WRITE_ONCE(pt->task_blocked, pt_task_blocked(pt, data));
	if (data && (data->data || data->held || pt_hold_applies(data)))
		pt_hooks_want_user_return();
}

/*
 * Return: the thread that has this CPU or is about to. That need not be current, since the core can
 * add and remove events in the middle of a switch.
 */
static struct task_struct *pt_thread_of_cpu(void)
{
	return this_cpu_read(pt_incoming) ?: current;
}

void pt_hooks_event_added(bool of_cgroup)
{
	rcu_read_lock();
	pt_hooks_set_gate(this_cpu_ptr(&pt_cpu),
			  pt_task_find(of_cgroup ? pt_thread_of_cpu() : current), true);
	rcu_read_unlock();
}

void pt_hooks_refresh(void)
{
	struct task_struct *task = pt_thread_of_cpu();
	struct pt_task *data;

	rcu_read_lock();
	data = pt_task_find(task);
	pt_run_update(task, data);
	pt_hooks_set_gate(this_cpu_ptr(&pt_cpu), data, true);
	rcu_read_unlock();
	pt_request(PT_REQUEST_UPDATE);
}

/* The current thread has entered or left a window or a hold. */
void pt_hooks_update_gate(void)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	rcu_read_lock();
	if (pt->capture)
		WRITE_ONCE(pt->task_blocked, pt_task_blocked(pt, pt_task_find(current)));
	rcu_read_unlock();
}

/* A thread that is preempted on its way to sleep has the state of that sleep already. */
static enum ptcap_log_type pt_why_it_leaves(bool preempt, unsigned int state)
{
	if (current->flags & PF_EXITING)
		return PTCAP_LOG_OUT_GONE;
	if (preempt || state == TASK_RUNNING)
		return PTCAP_LOG_OUT_PREEMPTED;
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return PTCAP_LOG_OUT_STOPPED;
	return state & TASK_UNINTERRUPTIBLE ? PTCAP_LOG_OUT_BLOCKED : PTCAP_LOG_OUT_SLEEPING;
}

/* This runs under the runqueue's lock, with interrupts off, which serves for RCU. @prev is current. */
static void pt_on_switch(void *unused, bool preempt, struct task_struct *prev,
			 PT_AND_PREV_STATE(struct task_struct *next))
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);
	struct pt_task *data;
	bool was_blocked;

	pt_stack_switch_out(prev);
	this_cpu_write(pt_incoming, next);

	data = pt_task_find(next);
	if (pt->running)
		pt_run_end(pt_why_it_leaves(preempt, PT_PREV_STATE(prev)), next, data);
	if (pt_follower_of(next, data))
		pt_run_begin(next, data);
	was_blocked = pt->task_blocked;
	pt_hooks_set_gate(pt, data, false);
	if (pt->task_blocked != was_blocked)
		pt_request(PT_REQUEST_UPDATE);
}

static void pt_on_fork(void *unused, struct task_struct *child, PT_CLONE_FLAGS clone_flags)
{
	pt_task_fork(child, pt_fork_keeps_stack(clone_flags));
}

static void pt_on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct pt_task *data;
	unsigned long flags;

	local_irq_save(flags);
	rcu_read_lock();
	data = pt_task_find(task);
	if (data) {
		data->window_depth = 0;
		if (data->data)
			pt_stack_clear(data->data);
		if (data->follower)
			data->member.tid = data->member.pid;
		data->member.awaits_exec = false;
		pt_hooks_refresh();
	}
	rcu_read_unlock();
	local_irq_restore(flags);
}

/*
 * A task's data goes when the task is freed. Its exit would be too early, as it switches after
 * that.
 */
static void pt_on_free(void *unused, struct task_struct *task)
{
	pt_task_free(task);
}

/* The hook that removes data is registered before the one that adds it. */
static struct pt_hook pt_hooks[] = {
	PT_HOOK(sched_process_free, pt_on_free),
	PT_HOOK(sched_process_exec, pt_on_exec),
	PT_HOOK(sched_switch, pt_on_switch),
	PT_HOOK(task_newtask, pt_on_fork),
};

static struct pt_hook_set pt_hook_set = PT_HOOK_SET(pt_hooks);

int pt_hooks_get(void)
{
	int cpu, err = pt_hook_set_get(&pt_hook_set);

	/* The CPUs have switched unseen while there was no hook. */
	if (!err && pt_hook_set.users == 1)
		for_each_possible_cpu(cpu)
			WRITE_ONCE(per_cpu(pt_incoming, cpu), NULL);
	return err;
}

void pt_hooks_put(void)
{
	pt_hook_set_put(&pt_hook_set);
}

void pt_hooks_exit(void)
{
	tracepoint_synchronize_unregister();
}
