// SPDX-License-Identifier: GPL-2.0
/*
 * PTCAP_WINDOWED: a thread is traced while its depth is above zero.
 *
 * Counting alone would go wrong for good when a return is not reported: after
 * longjmp(), or past the kernel's limit on nested return probes. So a window is
 * also over once the user stack is above where it was at the outermost entry.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "core/context.h"
#include "task/data.h"
#include "task/hooks.h"
#include "task/window.h"

static void pt_window_move(struct pt_task *data, bool enter)
{
	unsigned long sp = user_stack_pointer(task_pt_regs(current));

	if (sp > data->window_sp && !on_sig_stack(sp))
		data->window_depth = 0;

	if (enter && !data->window_depth++)
		data->window_sp = sp;
	else if (!enter && data->window_depth)
		data->window_depth--;
}

static u64 pt_window_verb(struct pt_capture *capture, bool enter)
{
	struct pt_task *data;

	rcu_read_lock();
	data = pt_task_find_in(capture, current);
	if (data) {
		pt_window_move(data, enter);
		pt_hooks_update_gate();
		pt_request(PT_REQUEST_UPDATE);
	}
	rcu_read_unlock();
	return !!data;
}

u64 pt_window_enter(struct pt_capture *capture)
{
	return pt_window_verb(capture, true);
}

u64 pt_window_leave(struct pt_capture *capture)
{
	return pt_window_verb(capture, false);
}
