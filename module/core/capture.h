/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Captures: the events that a reader controls as one. capture.c finds, makes and frees
 * them. Each part of a capture belongs to the file that its comment names.
 */
#ifndef PTCAP_CAPTURE_H
#define PTCAP_CAPTURE_H

#include <linux/kref.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>

#include "core/gates.h"
#include "core/guard.h"
#include "core/mark.h"
#include "core/sleepers.h"
#include "hw/lbr.h"
#include "uapi/ptcap.h"

/* These options need per-task data. */
#define PT_TASK_OPTIONS (PTCAP_LOSSLESS | PTCAP_WINDOWED | PTCAP_CALL_STACK)

/* How many threads of a capture can have task work pending at once */
#define PT_NR_SPARES 64

/**
 * struct pt_spares - the files that core/task_work.c turns into task work
 * @files: NULL where one has been used
 */
struct pt_spares {
	struct file *files[PT_NR_SPARES];
};

/**
 * struct pt_members - how task/data.c picks the threads of a capture that does not follow
 * @per_task: its trace events have targets; this changes only while it has no such event
 * @inherit: the children of its threads join it
 * @missed: how many threads got no per-task data, for lack of memory
 */
struct pt_members {
	bool per_task;
	bool inherit;
	atomic_t missed;
};

/**
 * struct pt_hits - what task/freeze.c keeps of the triggers that fire
 * @quiet_until: before this time, triggers do not freeze the capture
 * @passed_over: how many hits did not freeze it, because it was quiet or had been frozen
 * @passed_before: the value of @passed_over at the last hit that froze it
 * @next_frame: the index in @stack of what PTCAP_VERB_NEXT_FRAME returns next
 * @stack: of the thread that last froze the capture. Only the verb that has set
 *	PT_GATE_TAKEN writes it, and it is read before the thaw.
 */
struct pt_hits {
	u64 quiet_until;
	atomic64_t passed_over;
	u64 passed_before;
	atomic_t next_frame;
	struct pt_lbr_stack stack;
};

/**
 * struct pt_waits - the tickets of task/wait.c
 * @begun: the last ticket that PTCAP_VERB_WAIT gave out
 * @ended: threads with tickets up to this one may go on
 * @late: the ticket of the last wait that timed out
 */
struct pt_waits {
	atomic64_t begun;
	atomic64_t ended;
	atomic64_t late;
};

/**
 * struct pt_capture_key - what the events of a capture have in common
 * @mm: the address space that opened them. If the process were the key, it could make a capture
 *	and then exec a privileged reader, whose events would join that capture
 * @id: their attr.config2
 */
struct pt_capture_key {
	struct mm_struct *mm;
	u64 id;
};

/**
 * struct pt_capture - the events that a verb acts on
 * @options: the config1 of its trace events; it changes only while there is none
 * @nr_trace_events: how many trace events it has, not counting inherited ones; under pt_join_lock
 * @gates: core/gates.h
 * @mark: core/mark.c
 * @sleepers: core/sleepers.h
 * @guards: core/guard.c
 * @wake_works: core/notify.c
 * @members: task/data.c
 * @follower: follow/; NULL unless its trace events are of PTCAP_FOLLOW_PMU_NAME
 * @hits: task/freeze.c
 * @waits: task/wait.c
 * @spares: core/task_work.c
 * @key: constant
 * @reader: the process that made it
 * @node: in the table of captures
 * @ref: one for each event that is not inherited, and for each piece of task work
 * @free_work: frees it after a grace period
 *
 * Verbs change the embedded structures on any CPU and in any context, NMI included, so each
 * of their members is an atomic or is written with a single store.
 */
struct pt_capture {
	u64 options;
	unsigned int nr_trace_events;

	struct pt_gates gates;
	struct pt_mark mark;
	struct pt_sleepers sleepers;
	struct pt_guards guards;
	struct pt_wake_work __percpu *wake_works;
	struct pt_members members;
	struct pt_follower *follower;
	struct pt_hits hits;
	struct pt_waits waits;
	struct pt_spares spares;

	struct pt_capture_key key;
	struct pid *reader;
	struct rhash_head node;
	struct kref ref;
	struct rcu_work free_work;
};

int pt_capture_init(void);
void pt_capture_exit(void);

/* These sleep. */
struct pt_capture *pt_capture_open(u64 id);
void pt_capture_put(struct pt_capture *capture);

static inline bool pt_capture_marked(const struct pt_capture *capture)
{
	return pt_mark_stands(&capture->mark, &capture->gates);
}

#endif
