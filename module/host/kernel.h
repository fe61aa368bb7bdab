/* SPDX-License-Identifier: GPL-2.0 */
/* Reaching, through exported symbols, what built-in code would simply name. All may sleep. */
#ifndef PTCAP_KERNEL_H
#define PTCAP_KERNEL_H

#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/refcount.h>
#include <linux/tracepoint.h>

void pt_set_pmu_bus(const struct pmu *registered);
int pt_find_pmu_type(const char *name);
struct perf_event *pt_create_cpu_event(const char *pmu, struct perf_event_attr *attr, int cpu);
int pt_admit_event(struct perf_event *event);
struct tracepoint *pt_find_tracepoint(const char *name);

/**
 * struct pt_cpu_hold - something that is held on every online CPU while it has users
 * @name: for the hotplug state
 * @take: takes it on one CPU, and ends in pt_cpu_hold_result()
 * @give_back: undoes @take, whether that succeeded or not
 * @lock: protects the rest, and changes of @users to and from zero
 * @users: how many there are
 * @state: the hotplug state
 *
 * The callbacks run in the CPU's hotplug thread, so perf lets them create
 * CPU-wide events whoever the user is.
 */
struct pt_cpu_hold {
	const char *name;
	int (*take)(unsigned int cpu);
	int (*give_back)(unsigned int cpu);
	struct mutex lock;
	refcount_t users;
	int state;
};

#define PT_CPU_HOLD(hold, name, take, give_back) \
	{ name, take, give_back, __MUTEX_INITIALIZER((hold).lock) }

int pt_cpu_hold_get(struct pt_cpu_hold *hold);
void pt_cpu_hold_put(struct pt_cpu_hold *hold);
int pt_cpu_hold_result(unsigned int cpu, int err);

#endif
