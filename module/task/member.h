/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the current thread is one of a capture's. */
#ifndef PTCAP_MEMBER_H
#define PTCAP_MEMBER_H

#include "core/cpu.h"
#include "task/data.h"

/*
 * A follower's command counts from the point in execve(2) at which perf would enable its
 * events, before the new program is mapped. This is safe in any context.
 */
static inline bool pt_capture_traces_current(const struct pt_capture *capture)
{
	struct pt_task *data;
	bool traced;

	if (!READ_ONCE(capture->follower))
		return this_cpu_read(pt_cpu.capture) == capture;
	rcu_read_lock();
	data = pt_task_find_in(capture, current);
	traced = data && !(data->member.awaits_exec && (current->flags & PF_FORKNOEXEC));
	rcu_read_unlock();
	return traced;
}

#endif
