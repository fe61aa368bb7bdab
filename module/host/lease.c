// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>

#include "host/lease.h"

int pt_lease_get(struct pt_lease *lease)
{
	int ret = 0;

	mutex_lock(&lease->lock);
	if (!refcount_inc_not_zero(&lease->users)) {
		ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, lease->name, lease->take,
					lease->give_back);
		lease->state = ret;
		refcount_set(&lease->users, ret >= 0);
	}
	mutex_unlock(&lease->lock);
	return min(ret, 0);
}

void pt_lease_put(struct pt_lease *lease)
{
	if (!refcount_dec_and_mutex_lock(&lease->users, &lease->lock))
		return;
	cpuhp_remove_state(lease->state);
	mutex_unlock(&lease->lock);
}

/*
 * A failure refuses the first user, but must not keep a CPU from coming online
 * later. Such a CPU is not active yet.
 */
int pt_lease_result(unsigned int cpu, int err)
{
	if (!err || cpu_active(cpu))
		return err;
	pr_warn("CPU %u came online, but cannot be used: error %d\n", cpu, err);
	return 0;
}
