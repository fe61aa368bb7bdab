// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU's add and del cannot serve as the switch hook: between threads with cloned
 * contexts, the core calls neither.
 */
#include <linux/mm_types.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat/compat.h"
#include "core/context.h"
#include "host/kernel.h"
#include "host/user_return.h"
#include "task/data.h"
#include "task/hold.h"
#include "task/hooks.h"
#include "task/stack.h"

/* This is whom the last switch was to, or NULL if the hooks have seen none. */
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

/* The notifier stays, also across switches, until it finds nothing to do. */
void pt_hooks_want_user_return(void)
{
	pt_user_return_register(pt_on_user_return);
}

static bool pt_task_blocked(const struct pt_capture *capture, const struct pt_task *data)
{
	bool windowed = capture->options & PTCAP_WINDOWED;

	if (!data || data->capture != capture)
		return windowed;
	return data->held || (windowed && !data->window_depth);
}

/*
 * At a switch the event is still the outgoing thread's. If it is about to be
 * removed, opening the gate would only start the trace for an instant.
 */
static bool pt_event_may_follow(const struct pt_capture *capture, const struct pt_task *data)
{
	return !capture->members.per_task || (data && data->capture == capture) ||
	       atomic_read(&capture->members.missed);
}

/* @task is about to run here, or with @added has an event here. The caller follows with a request. */
static void pt_hooks_enter_task(struct task_struct *task, bool added)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);
	struct pt_task *data;

	rcu_read_lock();
	data = pt_task_find(task);
	if (pt->capture && (added || pt_event_may_follow(pt->capture, data)))
		WRITE_ONCE(pt->task_blocked, pt_task_blocked(pt->capture, data));
	if (data && (data->data || data->held || pt_hold_applies(data)))
		pt_hooks_want_user_return();
	rcu_read_unlock();
}

/* The core adds a cgroup's event in the middle of a switch, while the outgoing thread is current. */
void pt_hooks_event_added(bool of_cgroup)
{
	struct task_struct *incoming = of_cgroup ? this_cpu_read(pt_incoming) : NULL;

	pt_hooks_enter_task(incoming ?: current, true);
}

/* The current thread has entered or left a window or a hold. The caller follows with a request. */
void pt_hooks_update_gate(void)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	rcu_read_lock();
	if (pt->capture)
		WRITE_ONCE(pt->task_blocked, pt_task_blocked(pt->capture, pt_task_find(current)));
	rcu_read_unlock();
}

/* This runs under the runqueue's lock, with interrupts off. */
static void pt_on_switch(void *unused, bool preempt, struct task_struct *prev,
			 PT_AND_PREV_STATE(struct task_struct *next))
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);
	bool was_blocked = pt->task_blocked;

	pt_stack_switch_out(prev);
	this_cpu_write(pt_incoming, next);
	pt_hooks_enter_task(next, false);
	if (pt->task_blocked != was_blocked)
		pt_request(PT_REQUEST_UPDATE);
}

static void pt_on_fork(void *unused, struct task_struct *child, PT_CLONE_FLAGS clone_flags)
{
	pt_task_fork(child, !(clone_flags & CLONE_VM) || (clone_flags & CLONE_VFORK));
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
		pt_hooks_enter_task(task, true);
		pt_request(PT_REQUEST_UPDATE);
	}
	rcu_read_unlock();
	local_irq_restore(flags);
}

/* Its exit would be too early, since a task still switches after that. */
static void pt_on_free(void *unused, struct task_struct *task)
{
	pt_task_free(task);
}

/*
 * The tracepoints are not exported, so they are found by name and given an untyped pointer.
 * Each has a function that does nothing with a probe, by which the compiler checks its type.
 */
#define PT_HOOK(name, probe) \
	{ #name, __builtin_choose_expr(sizeof((check_trace_callback_type_##name(probe), 0)), probe, NULL) }

/* The one that removes entries comes before the one that adds them. */
static struct pt_hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} pt_hooks[] = {
	PT_HOOK(sched_process_free, pt_on_free),
	PT_HOOK(sched_process_exec, pt_on_exec),
	PT_HOOK(sched_switch, pt_on_switch),
	PT_HOOK(task_newtask, pt_on_fork),
};

static unsigned int pt_hooks_users;

static void pt_hooks_unregister(struct pt_hook *end)
{
	while (end-- > pt_hooks)
		tracepoint_probe_unregister(end->tracepoint, end->probe, NULL);
}

int pt_hooks_get(void)
{
	struct pt_hook *hook;
	int cpu;

	if (!pt_hooks_users)
		for_each_possible_cpu(cpu)
			per_cpu(pt_incoming, cpu) = NULL;
	for (hook = pt_hooks; !pt_hooks_users && hook < pt_hooks + ARRAY_SIZE(pt_hooks); hook++) {
		int err = -EOPNOTSUPP;

		if (hook->tracepoint)
			err = tracepoint_probe_register(hook->tracepoint, hook->probe, NULL);
		if (err) {
			pt_hooks_unregister(hook);
			return err;
		}
	}
	pt_hooks_users++;
	return 0;
}

void pt_hooks_put(void)
{
	if (!--pt_hooks_users)
		pt_hooks_unregister(pt_hooks + ARRAY_SIZE(pt_hooks));
}

void __init pt_hooks_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(pt_hooks); i++)
		pt_hooks[i].tracepoint = pt_find_tracepoint(pt_hooks[i].name);
}

void pt_hooks_exit(void)
{
	tracepoint_synchronize_unregister();
}
