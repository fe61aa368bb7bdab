// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "compat/compat.h"
#include "task/data.h"
#include "task/holder.h"

/*
 * Of the module's PMUs only the one for plain trace events is exclusive, which identifies it here.
 */
struct perf_event *pt_own_event_of(struct task_struct *task)
{
	struct perf_event_context *context = READ_ONCE(pt_software_context(task));
	struct perf_event *event;

	if (!context)
		return NULL;
	list_for_each_entry_rcu(event, &context->event_list, event_entry)
		if (event->pmu->module == THIS_MODULE &&
		    (event->pmu->capabilities & PERF_PMU_CAP_EXCLUSIVE))
			return event;
	return NULL;
}

static pid_t pt_holder_of_task(struct task_struct *task)
{
	struct pt_task *data = pt_task_find(task);
	struct perf_event *event = pt_own_event_of(task);
	struct task_struct *owner;

	if (data)
		return pid_vnr(data->capture->reader);
	if (!event)
		return 0;
	if (event->parent)
		event = event->parent;
	owner = READ_ONCE(event->owner);
	return IS_ERR_OR_NULL(owner) ? 0 : task_tgid_vnr(owner);
}

pid_t pt_holder_of(u64 tid)
{
	struct task_struct *task;
	pid_t holder;

	if (tid >= PID_MAX_LIMIT)
		return 0;
	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	holder = task ? pt_holder_of_task(task) : 0;
	rcu_read_unlock();
	return holder;
}
