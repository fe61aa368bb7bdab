// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/tracepoints.h"
#include "follow/follow.h"
#include "follow/members.h"
#include "host/tracepoints.h"
#include "task/hooks.h"
#include "task/run.h"

static enum cpuhp_state pt_follow_hotplug_state;

static void pt_on_new_task(void *unused, struct task_struct *child, PT_CLONE_FLAGS clone_flags)
{
	pt_members_fork(child, pt_fork_keeps_stack(clone_flags));
}

/* This runs in the waker, which may be an interrupt. Preemption is off, which serves for RCU. */
static void pt_on_waking(void *unused, struct task_struct *task)
{
	struct pt_task *data = pt_task_find(task);

	if (data && data->follower)
		pt_run_note_waker(data);
}

static void pt_on_fault(void *unused, unsigned long address, struct pt_regs *regs,
			unsigned long error_code)
{
	unsigned long flags;

	local_irq_save(flags);
	pt_run_note_fault(regs->ip);
	local_irq_restore(flags);
}

#ifdef CONFIG_CGROUPS
static void pt_on_mkdir(void *unused, struct cgroup *cgroup, const char *path)
{
	if (cgroup->root == &cgrp_dfl_root)
		pt_members_new_cgroup(cgroup_id(cgroup), path);
}

static void pt_on_migration(void *unused, struct cgroup *cgroup, const char *path,
			    struct task_struct *task, bool whole_process)
{
	if (cgroup->root == &cgrp_dfl_root)
		pt_members_moved(task, whole_process);
}
#endif

static struct pt_hook pt_follow_hooks[] = {
	PT_HOOK(task_newtask, pt_on_new_task),
	PT_HOOK(sched_waking, pt_on_waking),
	PT_HOOK(page_fault_user, pt_on_fault),
#ifdef CONFIG_CGROUPS
	PT_HOOK(cgroup_mkdir, pt_on_mkdir),
	PT_HOOK(cgroup_attach_task, pt_on_migration),
#endif
};

static struct pt_hook_set pt_follow_hook_set = PT_HOOK_SET(pt_follow_hooks);

int pt_follow_start(struct pt_capture *capture)
{
	struct pt_follower *follower = kzalloc(sizeof(*follower), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!follower)
		return err;
	follower->cpus = alloc_percpu_gfp(struct pt_follower_cpu, GFP_KERNEL_ACCOUNT);
	if (!follower->cpus)
		goto free_follower;
	err = pt_hook_set_get(&pt_follow_hook_set);
	if (err)
		goto free_cpus;

	follower->capture = capture;
	follower->pid_ns = ns_of_pid(capture->reader);
	WRITE_ONCE(capture->follower, follower);
	pt_members_open(follower);
	return 0;

free_cpus:
	free_percpu(follower->cpus);
free_follower:
	kfree(follower);
	return err;
}

static void pt_end_run_here(void *unused)
{
	pt_hooks_refresh();
}

void pt_follow_stop(struct pt_capture *capture)
{
	struct pt_follower *follower = capture->follower;
	int cpu;

	pt_members_close(follower);
	pt_task_detach_all(capture);
	/* A CPU that this passes over is offline, and so has switched to its idle task. */
	on_each_cpu(pt_end_run_here, NULL, true);
	pt_hook_set_put(&pt_follow_hook_set);
	/* A hook may still be using data that it had found. */
	synchronize_rcu();

	WRITE_ONCE(capture->follower, NULL);
	for_each_possible_cpu(cpu)
		pt_log_close(&per_cpu_ptr(follower->cpus, cpu)->log);
	pt_log_close(&follower->news);
	free_percpu(follower->cpus);
	kfree(follower->cgroup_path);
	kfree(follower);
}

int pt_follow_add_target(struct pt_follower *follower, void __user *argument)
{
	struct ptcap_follow_request request;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	err = pt_members_add(follower, &request);
	if (err == -EBUSY && copy_to_user(argument, &request, sizeof(request)))
		return -EFAULT;
	return err;
}

int pt_follow_add_log(struct pt_follower *follower, void __user *argument)
{
	struct pt_capture *capture = follower->capture;
	struct ptcap_log_request request;
	struct pt_log *log;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.cpu == PTCAP_LOG_NEWS)
		return pt_log_open(&follower->news, capture, &request);
	if ((u32)request.cpu >= nr_cpu_ids || !cpu_possible(request.cpu))
		return -EINVAL;

	log = &per_cpu_ptr(follower->cpus, request.cpu)->log;
	err = pt_log_open(log, capture, &request);
	if (err || !(capture->options & PTCAP_LOSSLESS))
		return err;
	return pt_guards_add_page(&capture->guards, request.cpu, log->pages[0]);
}

/* perf's own callback has run, so the reader can open its events as soon as it has the news. */
static int pt_follow_cpu_online(unsigned int cpu)
{
	pt_members_cpu_online();
	return 0;
}

int __init pt_follow_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perf/x86/ptcap/follow:online",
					      pt_follow_cpu_online, NULL);

	pt_members_init();
	pt_follow_hotplug_state = state;
	return min(state, 0);
}

void pt_follow_exit(void)
{
	cpuhp_remove_state_nocalls(pt_follow_hotplug_state);
}
