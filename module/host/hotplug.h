/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU hotplug state that exists only while it has users. All of these may sleep. */
#ifndef PTCAP_HOTPLUG_H
#define PTCAP_HOTPLUG_H

#include <linux/mutex.h>
#include <linux/refcount.h>

/**
 * struct pt_hotplug - something that is held on every online CPU while it has users
 * @name: for the hotplug state
 * @take: takes it on one CPU, and returns pt_hotplug_result()
 * @give_back: undoes @take, whether that succeeded or not
 * @lock: protects @state, and changes of @users to and from zero
 * @users: how many there are
 * @state: the hotplug state
 *
 * For CPUs that are online already, the user's own thread runs the callbacks, so they must
 * reach their CPU by interrupt. That CPU's hotplug thread would never get to run beside a
 * real-time task that spins.
 */
struct pt_hotplug {
	const char *name;
	int (*take)(unsigned int cpu);
	int (*give_back)(unsigned int cpu);
	struct mutex lock;
	refcount_t users;
	int state;
};

#define PT_HOTPLUG(hotplug, name, take, give_back) \
	{ name, take, give_back, __MUTEX_INITIALIZER((hotplug).lock) }

int pt_hotplug_get(struct pt_hotplug *hotplug);
void pt_hotplug_put(struct pt_hotplug *hotplug);
int pt_hotplug_result(unsigned int cpu, int err);

#endif
