// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/cred.h>
#include <linux/sched/task.h>

#include "host/hotplug.h"

static void pt_hotplug_give_back_below(struct pt_hotplug *hotplug, unsigned int end)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		if (cpu < end)
			hotplug->give_back(cpu);
}

static int pt_hotplug_take_all(struct pt_hotplug *hotplug)
{
	unsigned int cpu;
	int ret;

	for_each_online_cpu(cpu) {
		ret = hotplug->take(cpu);
		if (ret)
			goto undo;
	}
	cpu = nr_cpu_ids;
	ret = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, hotplug->name,
						   hotplug->take, hotplug->give_back);
	if (ret < 0)
		goto undo;
	hotplug->state = ret;
	return 0;

undo:
	pt_hotplug_give_back_below(hotplug, cpu);
	return ret;
}

/* The kernel's credentials let perf create CPU-wide events, whoever the user is. */
static int pt_hotplug_start(struct pt_hotplug *hotplug)
{
	struct cred *kernel = prepare_kernel_cred(&init_task);
	const struct cred *own;
	int err;

	if (!kernel)
		return -ENOMEM;
	own = override_creds(kernel);
	cpus_read_lock();
	err = pt_hotplug_take_all(hotplug);
	cpus_read_unlock();
	revert_creds(own);
	put_cred(kernel);
	return err;
}

int pt_hotplug_get(struct pt_hotplug *hotplug)
{
	int err = 0;

	mutex_lock(&hotplug->lock);
	if (!refcount_inc_not_zero(&hotplug->users)) {
		err = pt_hotplug_start(hotplug);
		refcount_set(&hotplug->users, !err);
	}
	mutex_unlock(&hotplug->lock);
	return err;
}

void pt_hotplug_put(struct pt_hotplug *hotplug)
{
	if (!refcount_dec_and_mutex_lock(&hotplug->users, &hotplug->lock))
		return;
	cpus_read_lock();
	cpuhp_remove_state_nocalls_cpuslocked(hotplug->state);
	pt_hotplug_give_back_below(hotplug, nr_cpu_ids);
	cpus_read_unlock();
	mutex_unlock(&hotplug->lock);
}

/*
 * Return: what a take callback that met @err on @cpu should return. On a CPU that is online
 * already, the error refuses the first user. But it must not keep a CPU from coming online later;
 * such a CPU is told by not being active yet.
 */
int pt_hotplug_result(unsigned int cpu, int err)
{
	if (!err || cpu_active(cpu))
		return err;
	pr_warn("CPU %u came online, but cannot be used: error %d\n", cpu, err);
	return 0;
}
