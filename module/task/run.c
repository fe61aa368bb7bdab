// SPDX-License-Identifier: GPL-2.0
/*
 * A follower's event keeps the trace unit, paused, while other threads run. So a switch back to
 * the same capture only sets TraceEn. The event loses the unit to the next that needs it.
 *
 * Each switch is logged while the trace is paused. The CPU writes a timestamp when it goes on,
 * so a decoder finds every branch on the right side of the switch.
 */
#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>

#include "compat/compat.h"
#include "core/context.h"
#include "task/follower.h"
#include "task/holder.h"
#include "task/run.h"

static struct pt_follower_cpu *pt_running_here(const struct pt *pt)
{
	return this_cpu_ptr(pt->running->cpus);
}

static struct ptcap_log_entry pt_run_entry(const struct pt_log *log, enum ptcap_log_type type)
{
	return (struct ptcap_log_entry){
		.time = local_clock(), .type = type, .pid = log->pid, .tid = log->tid,
	};
}

static void pt_run_log(struct pt_log *log, enum ptcap_log_type type)
{
	struct ptcap_log_entry entry = pt_run_entry(log, type);

	pt_log_add(log, &entry);
}

/* Logs @entry with the IDs of @other, after an entry with the name of @other if it has one. */
static void pt_run_log_with(struct pt_log *log, struct ptcap_log_entry *entry,
			    const struct pt_other *other)
{
	if (other->tid && other->name[0]) {
		struct ptcap_log_entry name = { .time = entry->time, .type = PTCAP_LOG_NAME };

		memcpy(name.name, other->name, sizeof(name.name));
		pt_log_add(log, &name);
	}
	entry->other_pid = other->pid;
	entry->other_tid = other->tid;
	pt_log_add(log, entry);
}

static bool pt_is_member(const struct pt_follower *follower, const struct pt_task *data)
{
	return data && data->follower == follower;
}

static void pt_describe_other(struct pt_other *other, const struct pt_follower *follower,
			      struct task_struct *task, const struct pt_task *data)
{
	if (pt_is_member(follower, data)) {
		*other = (struct pt_other){ data->member.pid, data->member.tid };
		return;
	}
	other->pid = pt_follower_pid(follower, task);
	other->tid = pt_follower_tid(follower, task);
	memcpy(other->name, task->comm, sizeof(other->name));
}

void pt_run_release_unit(void)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	/* The transaction ends in this request, and needs the capture to report a gap. */
	WRITE_ONCE(pt->event, NULL);
	pt_request(PT_REQUEST_UPDATE);
	WRITE_ONCE(pt->capture, NULL);
	pt->followed = false;
}

static void pt_run_take_unit(struct pt *pt, struct perf_event *event)
{
	if (pt->followed)
		pt_run_release_unit();
	WRITE_ONCE(pt->task_blocked, true);
	pt->followed = true;
	/* The CPU has counted another ring's bytes towards its next PSB. */
	pt->psb_due = true;
	/*
	 * The barrier pairs with pt_notify(). It also makes the stores above visible before an NMI
	 * can see the event.
	 */
	smp_store_mb(pt->capture, pt->running->capture);
	WRITE_ONCE(pt->event, event);
}

static void pt_run_untraced(struct pt_follower_cpu *here, enum ptcap_log_type why)
{
	if (!here->untraced)
		pt_run_log(&here->log, why);
	here->untraced = true;
}

/*
 * Gives the trace unit to the follower's event on this CPU, or logs why the member runs untraced.
 * The outgoing thread's own event may still have the unit. We then get here again when perf removes
 * that event.
 */
static void pt_run_seek_unit(struct pt *pt, struct pt_follower_cpu *here, struct task_struct *task)
{
	if (unlikely(!here->event)) {
		if (here->lacks_event)
			pt_run_untraced(here, PTCAP_LOG_NO_EVENT);
		return;
	}
	if (unlikely(pt->event && !pt->followed)) {
		if (pt_own_event_of(task))
			pt_run_untraced(here, PTCAP_LOG_OWN_EVENT);
		return;
	}
	if (unlikely(pt->event != here->event))
		pt_run_take_unit(pt, here->event);
	if (unlikely(here->untraced)) {
		here->untraced = false;
		pt_run_log(&here->log, PTCAP_LOG_IN);
	}
	pt->trace_stopped = false;
	if (pt->capture->options & PTCAP_PSB_ON_START)
		pt->psb_due = true;
}

static void pt_run_log_switch_in(struct pt_log *log, struct pt_member *member)
{
	struct ptcap_log_entry entry = pt_run_entry(log, PTCAP_LOG_IN);

	/* A wake-up can also reach a thread that has not left its CPU, which is no news. */
	if (member->asleep && member->woken_at) {
		s64 delay = entry.time - member->woken_at;

		entry.type = member->wake_type;
		entry.wake_delay = clamp_t(s64, delay >> PTCAP_LOG_DELAY_SHIFT, 0, U32_MAX);
		pt_run_log_with(log, &entry, &member->waker);
	} else {
		pt_log_add(log, &entry);
	}
	member->asleep = false;
	member->woken_at = 0;
}

void pt_run_begin(struct task_struct *next, struct pt_task *data)
{
	struct pt_follower_cpu *here = this_cpu_ptr(data->follower->cpus);
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	/* As in perf, a disabled event logs nothing. */
	if (unlikely(!here->event && !here->lacks_event)) {
		data->member.woken_at = 0;
		return;
	}
	pt->running = data->follower;
	here->untraced = false;
	here->log.pid = data->member.pid;
	here->log.tid = data->member.tid;
	pt_run_log_switch_in(&here->log, &data->member);
	pt_run_seek_unit(pt, here, next);
}

/*
 * Wakes the reader if the current member has new code, as a binary must be opened before it can
 * vanish. The tracking events cannot do that, or every thread that starts or ends on the machine
 * would wake it too. No tracepoint tells of a mapping, so this runs at each fault and switch-out.
 */
static void pt_run_check_code(struct pt_follower *follower, struct pt_member *member)
{
	unsigned long pages = pt_code_pages();

	if (unlikely(pages != member->code_pages) && pages) {
		member->code_pages = pages;
		pt_log_wake_reader(&follower->news);
	}
}

/* Pauses the trace. Return: the log to which the caller must add the end of the run. */
static struct pt_log *pt_run_stop(struct pt *pt)
{
	struct pt_log *log = &pt_running_here(pt)->log;

	pt->running = NULL;
	if (pt->followed && !pt->task_blocked) {
		WRITE_ONCE(pt->task_blocked, true);
		pt_request(PT_REQUEST_UPDATE);
	}
	return log;
}

void pt_run_end(enum ptcap_log_type why, struct task_struct *next, const struct pt_task *next_data)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);
	struct pt_follower *follower = pt->running;
	struct pt_log *log = pt_run_stop(pt);
	struct ptcap_log_entry entry = pt_run_entry(log, why);
	struct pt_task *data = pt_task_find(current);
	unsigned long syscall = task_pt_regs(current)->orig_ax;
	struct pt_other other = {};

	if (data) {
		data->member.asleep = why != PTCAP_LOG_OUT_PREEMPTED;
		pt_run_check_code(follower, &data->member);
	}
	entry.syscall = syscall <= S16_MAX && !(current->flags & PF_KTHREAD) ? syscall : -1;
	entry.flags = in_ia32_syscall() ? PTCAP_LOG_SYSCALL_32 : 0;
	if (why == PTCAP_LOG_OUT_PREEMPTED || pt_is_member(follower, next_data))
		pt_describe_other(&other, follower, next, next_data);
	pt_run_log_with(log, &entry, &other);
	log->tid = 0;
}

static void pt_run_cut_short(struct pt *pt)
{
	struct pt_log *log = pt_run_stop(pt);
	struct ptcap_log_entry entry = pt_run_entry(log, PTCAP_LOG_OUT_GONE);

	entry.syscall = -1;
	pt_log_add(log, &entry);
	log->tid = 0;
}

void pt_run_update(struct task_struct *task, struct pt_task *data)
{
	struct pt_follower *follower = pt_follower_of(task, data);
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	/* A thread that calls execve(2) takes the ID of its process. */
	if (pt->running &&
	    (pt->running != follower || pt_running_here(pt)->log.tid != data->member.tid))
		pt_run_cut_short(pt);
	if (pt->running)
		pt_run_seek_unit(pt, pt_running_here(pt), task);
	else if (follower)
		pt_run_begin(task, data);
}

int pt_run_give_way(void)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	if (pt->followed)
		pt_run_release_unit();
	if (pt->event)
		return -EBUSY;
	if (pt->running)
		pt_run_untraced(pt_running_here(pt), PTCAP_LOG_OWN_EVENT);
	return 0;
}

/* The scheduler's locks order these stores before the member's next switch-in, which reads them. */
void pt_run_note_waker(struct pt_task *data)
{
	struct pt_member *member = &data->member;

	member->woken_at = local_clock();
	member->waker = (struct pt_other){};
	member->wake_type = in_task() ? PTCAP_LOG_IN_WOKEN : PTCAP_LOG_IN_WOKEN_BY_INTERRUPT;
	if (in_task())
		pt_describe_other(&member->waker, data->follower, current, pt_task_find(current));
}

void pt_run_note_fault(unsigned long ip)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);
	struct ptcap_log_entry entry;
	struct pt_task *data;
	struct pt_log *log;

	if (!pt->running)
		return;
	data = pt_task_find(current);
	if (data)
		pt_run_check_code(pt->running, &data->member);
	if (!pt->followed || pt->task_blocked)
		return;
	if (pt_gates_frozen(&pt->capture->gates) || READ_ONCE(pt->capture->gates.paused))
		return;
	log = &pt_running_here(pt)->log;
	entry = pt_run_entry(log, PTCAP_LOG_FAULT);
	entry.ip = ip;
	pt_log_add(log, &entry);
}
