/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping hardware on CPUs that come and go. All of these may sleep. */
#ifndef PTCAP_LEASE_H
#define PTCAP_LEASE_H

#include <linux/mutex.h>
#include <linux/refcount.h>

/**
 * struct pt_lease - something that is held on every online CPU while it has users
 * @name: for the hotplug state
 * @take: takes it on one CPU, and ends in pt_lease_result()
 * @give_back: undoes @take, whether that succeeded or not
 * @lock: protects the rest, and changes of @users to and from zero
 * @users: how many there are
 * @state: the hotplug state
 *
 * The callbacks run in the CPU's hotplug thread, so perf lets them create
 * CPU-wide events whoever the user is.
 */
struct pt_lease {
	const char *name;
	int (*take)(unsigned int cpu);
	int (*give_back)(unsigned int cpu);
	struct mutex lock;
	refcount_t users;
	int state;
};

#define PT_LEASE(lease, name, take, give_back) \
	{ name, take, give_back, __MUTEX_INITIALIZER((lease).lock) }

int pt_lease_get(struct pt_lease *lease);
void pt_lease_put(struct pt_lease *lease);
int pt_lease_result(unsigned int cpu, int err);

#endif
