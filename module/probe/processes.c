// SPDX-License-Identifier: GPL-2.0
#include <linux/bsearch.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "probe/processes.h"

/* @mms are sorted, since a filter is asked about every process that maps the file. */
struct pt_processes {
	size_t count;
	struct mm_struct *mms[];
};

static int pt_compare_mms(const void *a, const void *b)
{
	const struct mm_struct *left = *(void * const *)a, *right = *(void * const *)b;

	return (left > right) - (left < right);
}

static struct mm_struct *pt_get_mm(pid_t tid)
{
	struct mm_struct *mm = NULL;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	if (task)
		mm = get_task_mm(task);
	rcu_read_unlock();
	return mm;
}

struct pt_processes *pt_processes_get(const s32 __user *tids, u32 nr_tids)
{
	struct pt_processes *processes;
	struct mm_struct *mm;
	s32 tid;
	u32 i;

	processes = kvzalloc(struct_size(processes, mms, nr_tids), GFP_KERNEL_ACCOUNT);
	if (!processes)
		return ERR_PTR(-ENOMEM);
	for (i = 0; i < nr_tids; i++) {
		if (get_user(tid, tids + i)) {
			pt_processes_put(processes);
			return ERR_PTR(-EFAULT);
		}
		mm = pt_get_mm(tid);
		if (mm)
			processes->mms[processes->count++] = mm;
		cond_resched();
	}
	sort(processes->mms, processes->count, sizeof(mm), pt_compare_mms, NULL);
	return processes;
}

void pt_processes_put(struct pt_processes *processes)
{
	while (processes->count)
		mmput(processes->mms[--processes->count]);
	kvfree(processes);
}

bool pt_processes_have(const struct pt_processes *processes, const struct mm_struct *mm)
{
	return bsearch(&mm, processes->mms, processes->count, sizeof(mm), pt_compare_mms);
}
