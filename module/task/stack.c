// SPDX-License-Identifier: GPL-2.0
/*
 * PTCAP_CALL_STACK: moves each thread's call stack between the LBR and its
 * per-task data. It is saved at sched_switch, but restored only on the way to
 * user mode, because the core clears the LBR in between. While the LBR is live
 * it has the current thread's stack; otherwise the saved copy does.
 */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "task/data.h"
#include "task/stack.h"

void pt_stack_switch_out(struct task_struct *prev)
{
	struct pt_task *data;

	if (!pt_lbr_live())
		return;

	rcu_read_lock();
	data = pt_task_find(prev);
	if (data && data->data)
		pt_lbr_read(data->data);
	rcu_read_unlock();
	pt_lbr_stop();
}

/* Whether the thread is about to leave the uretprobe system call's trampoline. */
static bool pt_in_uretprobe_trampoline(const struct pt_regs *regs)
{
	static const u8 tail[] = { 0x41, 0x5b, 0x59, 0xc3 }; /* pop %r11; pop %rcx; ret */
	u8 code[sizeof(tail)];

	return current->utask && regs->cx == regs->ip &&
	       !copy_from_user_nofault(code, (const void __user *)regs->ip, sizeof(code)) &&
	       !memcmp(code, tail, sizeof(tail));
}

/*
 * That trampoline's return matches no call, and would pop a real caller: give
 * it an entry of its own. An interrupt can bring us here again before it runs.
 */
static void pt_stack_push_once(struct pt_lbr_stack *saved, u64 address)
{
	if (pt_lbr_live()) {
		pt_lbr_read(saved);
		pt_lbr_stop();
	}
	if (saved->from[0] == address)
		return;
	memmove(saved->from + 1, saved->from, sizeof(saved->from) - sizeof(saved->from[0]));
	saved->from[0] = address;
}

/* Return: whether the LBR is live, so that later returns need watching too. */
bool pt_stack_on_user_return(struct pt_lbr_stack *saved)
{
	const struct pt_regs *regs = task_pt_regs(current);

	if (pt_in_uretprobe_trampoline(regs))
		pt_stack_push_once(saved, regs->ip);
	if (!pt_lbr_live())
		return pt_lbr_start(saved);
	pt_lbr_keep_enabled();
	return true;
}

void pt_stack_clear(struct pt_lbr_stack *saved)
{
	saved->from[0] = 0;
	if (pt_lbr_live())
		pt_lbr_stop();
}

void pt_stack_of_current(const struct pt_capture *capture, struct pt_lbr_stack *copy)
{
	struct pt_task *data;
	unsigned long flags;

	local_irq_save(flags);
	rcu_read_lock();
	data = pt_task_find_in(capture, current);
	if (!data || !data->data)
		copy->from[0] = 0;
	else if (pt_lbr_live())
		pt_lbr_read(copy);
	else
		*copy = *(struct pt_lbr_stack *)data->data;
	rcu_read_unlock();
	local_irq_restore(flags);
}
