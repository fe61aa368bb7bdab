// SPDX-License-Identifier: GPL-2.0
/*
 * PTCAP_CALL_STACK: moves each thread's call stack between the LBR and its
 * per-task data. It is saved at sched_switch, but restored only on the way to
 * user mode, because the core clears the LBR in between. While the LBR is live
 * it has the current thread's stack; otherwise the saved copy does.
 */
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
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

	return pt_has_met_uprobe(current) && regs->cx == regs->ip &&
	       !copy_from_user_nofault(code, (const void __user *)regs->ip, sizeof(code)) &&
	       !memcmp(code, tail, sizeof(tail));
}

/*
 * The return in the uretprobe trampoline matches no call, and would pop a real caller from the LBR.
 * So push an entry for it to pop, but only once: an interrupt can bring us here again before that
 * return runs.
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

/* Return: whether the LBR is live, so that the notifier is needed at later returns too. */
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

/* Return: whether @capture keeps a stack for @task, which is not running on another CPU. */
static bool pt_stack_copy(const struct pt_capture *capture, const struct task_struct *task,
			  struct pt_lbr_stack *copy)
{
	struct pt_task *data;
	unsigned long flags;
	bool kept;

	local_irq_save(flags);
	rcu_read_lock();
	data = pt_task_find_in(capture, task);
	kept = data && data->data;
	if (!kept)
		copy->from[0] = 0;
	else if (task == current && pt_lbr_live())
		pt_lbr_read(copy);
	else
		*copy = *(struct pt_lbr_stack *)data->data;
	rcu_read_unlock();
	local_irq_restore(flags);
	return kept;
}

void pt_stack_of_current(const struct pt_capture *capture, struct pt_lbr_stack *copy)
{
	pt_stack_copy(capture, current, copy);
}

struct pt_frames_request {
	const struct pt_capture *capture;
	struct task_struct *task;
	struct pt_frames *frames;
};

/*
 * The thread's user registers are on its kernel stack, which is freed soon after it has exited, and
 * which a module cannot pin. So they are read without faulting, and discarded if the thread is
 * exiting.
 */
static void pt_frames_fill(void *argument)
{
	const struct pt_frames_request *request = argument;
	struct pt_frames *frames = request->frames;
	struct task_struct *task = request->task;

	if (!pt_stack_copy(request->capture, task, &frames->stack) ||
	    copy_from_kernel_nofault(&frames->ip, &task_pt_regs(task)->ip, sizeof(frames->ip)) ||
	    (READ_ONCE(task->flags) & (PF_EXITING | PF_KTHREAD)))
		frames->ip = 0;
}

struct pt_frames *pt_frames_open(const struct pt_capture *capture, u64 tid)
{
	struct pt_frames_request request = { .capture = capture };

	request.frames = kzalloc(sizeof(*request.frames), GFP_KERNEL_ACCOUNT);
	if (!request.frames)
		return NULL;
	request.frames->of_current = !tid;

	rcu_read_lock();
	if (tid && tid < PID_MAX_LIMIT)
		request.task = get_pid_task(find_vpid(tid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!request.task)
		return request.frames;

	/*
	 * Only the thread's own CPU can read a live LBR. If it moves on meanwhile, or
	 * that CPU is offline, its stack is the one from when it was last switched out.
	 */
	if (smp_call_function_single(task_cpu(request.task), pt_frames_fill, &request, true))
		pt_frames_fill(&request);
	put_task_struct(request.task);
	return request.frames;
}

u64 pt_frames_next(const struct pt_capture *capture, struct pt_frames *frames)
{
	unsigned int n = frames->next;
	u64 frame = 0;

	if (!n && frames->of_current)
		pt_frames_fill(&(struct pt_frames_request){ capture, current, frames });
	if (n <= PTCAP_MAX_FRAMES)
		frame = n ? frames->stack.from[n - 1] : frames->ip;
	frames->next = frame ? n + 1 : 0;
	return frame;
}
