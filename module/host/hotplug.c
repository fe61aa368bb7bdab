// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>

#include "host/hotplug.h"

int pt_hotplug_get(struct pt_hotplug *hotplug)
{
	int ret = 0;

	mutex_lock(&hotplug->lock);
	if (!refcount_inc_not_zero(&hotplug->users)) {
		ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, hotplug->name, hotplug->take,
					hotplug->give_back);
		hotplug->state = ret;
		refcount_set(&hotplug->users, ret >= 0);
	}
	mutex_unlock(&hotplug->lock);
	return min(ret, 0);
}

void pt_hotplug_put(struct pt_hotplug *hotplug)
{
	if (!refcount_dec_and_mutex_lock(&hotplug->users, &hotplug->lock))
		return;
	cpuhp_remove_state(hotplug->state);
	mutex_unlock(&hotplug->lock);
}

/*
 * A failure refuses the first user, but must not keep a CPU from coming online
 * later. Such a CPU is not active yet.
 */
int pt_hotplug_result(unsigned int cpu, int err)
{
	if (!err || cpu_active(cpu))
		return err;
	pr_warn("CPU %u came online, but cannot be used: error %d\n", cpu, err);
	return 0;
}
