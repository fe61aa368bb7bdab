/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns captures: the events that a reader controls as one, and the gates (frozen,
 * paused) that keep all of them from tracing.
 */
#ifndef PTCAP_CAPTURE_H
#define PTCAP_CAPTURE_H

#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/perf_event.h>
#include <linux/wait.h>

#include "hw/lbr.h"
#include "uapi/ptcap.h"

/* These options need per-task data. */
#define PT_TASK_OPTIONS (PTCAP_LOSSLESS | PTCAP_WINDOWED | PTCAP_CALL_STACK)

/* So many threads of a capture can be on their way to task work at once. */
#define PT_NR_SPARES 64

/* The trace is stopped. */
#define PT_CAPTURE_FROZEN	BIT(0)
/* Someone has been told that the freeze is theirs to report. A mark freezes without that. */
#define PT_CAPTURE_TAKEN	BIT(1)

/**
 * struct pt_capture - the events that a verb acts on
 * @freezes: PT_CAPTURE_FROZEN and PT_CAPTURE_TAKEN, and above those a count of thaws
 * @paused: by PTCAP_VERB_PAUSE
 * @options: the config1 of its trace events
 * @per_task: they have targets
 * @inherit: they follow their targets' children
 * @nr_trace_events: how many there are, children aside
 * @ref: one for each event, children aside, and for each piece of task work
 * @node: in the list of captures
 * @rcu_head: frees it after a grace period
 * @mm: the address space that opened it. A process would not do: it can exec a privileged reader
 * @id: the config2 of its events
 * @notify_work: takes a verb to the other CPUs and to held threads, from any context
 * @wake_due: @notify_work has run since the held threads were last woken
 * @starved: a buffer is waiting for the reader to make room
 * @notifications: counts the runs of @notify_work, so that a held thread misses none
 * @holds: where held threads sleep
 * @sideband: the data rings that they are held for as well, or NULL
 * @held_ns: for how long threads have been held, in all
 * @spares: the files of core/task_work.c, or NULL where one has been used
 * @missed_tasks: threads that got no per-task data
 * @quiet_until: before this time, triggers do not freeze it
 * @passed_over: the hits of triggers that did not
 * @passed_before: what that was at the last hit that did
 * @marks: how many of PTCAP_VERB_MARK stand
 * @mark_epoch: counts the moments that were marked
 * @stopped_at: when a mark froze it, or 0
 * @waits_begun: the last ticket of PTCAP_VERB_WAIT
 * @waits_ended: the last ticket that may go on
 * @late_ticket: that of the last wait that timed out
 * @next_frame: an index into @stack
 * @stack: of the thread that last froze it
 *
 * @options, @per_task, @inherit and @nr_trace_events change under pt_join_lock; the
 * first two only while there is no trace event. @node is under pt_captures_lock, and
 * @mm and @id are constant. Verbs change the rest on any CPU and in any context, NMI
 * included, so each of those is atomic or written whole. @stack is written only by
 * the verb that has set PT_CAPTURE_TAKEN, and read before the thaw.
 */
struct pt_capture {
	atomic_t freezes;
	bool paused;

	u64 options;
	bool per_task;
	bool inherit;
	unsigned int nr_trace_events;

	struct kref ref;
	struct list_head node;
	struct rcu_head rcu_head;
	struct mm_struct *mm;
	u64 id;

	struct irq_work notify_work;
	atomic_t wake_due;
	atomic_t starved;
	atomic_t notifications;
	wait_queue_head_t holds;
	struct pt_sideband __percpu *sideband;
	atomic64_t held_ns;
	struct file *spares[PT_NR_SPARES];
	atomic_t missed_tasks;

	u64 quiet_until;
	atomic64_t passed_over;
	u64 passed_before;

	atomic_t marks;
	atomic_t mark_epoch;
	u64 stopped_at;

	atomic64_t waits_begun;
	atomic64_t waits_ended;
	atomic64_t late_ticket;

	atomic_t next_frame;
	struct pt_lbr_stack stack;
};

void pt_capture_init(void);
void pt_capture_exit(void);

/* These sleep. */
struct pt_capture *pt_capture_open(u64 id);
void pt_capture_put(struct pt_capture *capture);

static inline u32 pt_capture_epoch(const struct pt_capture *capture)
{
	return atomic_read(&capture->freezes);
}

static inline bool pt_capture_frozen(const struct pt_capture *capture)
{
	return pt_capture_epoch(capture) & PT_CAPTURE_FROZEN;
}

/* Return: when a hold that begins now has lasted long enough, in jiffies, and never 0. */
static inline unsigned long pt_hold_deadline(u64 options)
{
	u32 timeout_ms = options >> PTCAP_HOLD_MS_SHIFT ?: PTCAP_HOLD_MS_DEFAULT;

	return (jiffies + msecs_to_jiffies(timeout_ms)) | 1;
}

/*
 * Asks for a notification at the next PTCAP_VERB_WAKE. Return: true if the caller must
 * look at aux_tail once more, as the last WAKE may have come just too early.
 */
static inline bool pt_capture_wait_for_room(struct pt_capture *capture)
{
	return !atomic_xchg(&capture->starved, 1);
}

#endif
