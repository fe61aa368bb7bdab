/* SPDX-License-Identifier: GPL-2.0 */
/* The state of each CPU's trace unit, and of the events that can use it. */
#ifndef PTCAP_CPU_H
#define PTCAP_CPU_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "buffer/buffer.h"
#include "core/capture.h"
#include "hw/rtit.h"

/**
 * struct pt_event - what a trace event asks of the hardware; its pmu_private
 * @ctl: RTIT_CTL, without TraceEn
 * @options: attr.config1
 * @capture: the one that it belongs to, if any; a child borrows its parent's reference
 * @log: for the event of a follower, the log of its CPU; or NULL
 * @nr_filters: how many of @filters @ctl uses
 * @filters: the ranges
 *
 * perf changes @ctl, @nr_filters and @filters only while the event is stopped, on
 * the CPU that is about to start it. The rest is constant once the event is open.
 */
struct pt_event {
	u64 ctl;
	u64 options;
	struct pt_capture *capture;
	struct pt_log *log;
	unsigned int nr_filters;
	struct pt_filters filters;
};

/* The states that allow no transaction come first, so that pt_goal() needs one comparison. */
enum pt_cpu_state {
	PT_CPU_ABSENT,		/* not claimed, or offline: hands off */
	PT_CPU_SUSPENDED,
	PT_CPU_OURS,
	PT_CPU_FOREIGN,		/* it came online and our claim failed: we only report gaps */
};

/* Each of these is a file in the PMU's stats/ directory. */
#define PT_STATS(X) X(pmis) X(bytes) X(gaps_buffer_full) X(gaps_hardware_error) X(gaps_vmx)
#define PT_STAT_MEMBER(name) unsigned long name;

struct pt_stats {
	PT_STATS(PT_STAT_MEMBER)
};

/**
 * struct pt - one CPU's trace unit
 * @handle: the open AUX transaction
 * @filters: the address ranges last programmed
 * @handle_nmi: the transaction's buffer has INT markers, so an NMI may be their PMI
 * @vmx_on: this CPU was last seen in VMX operation, and cannot trace there
 * @pause_allowed: we have set TraceEn, so a pause has something to stop
 * @resume_allowed: a transaction is open and has room, so a resume need only set TraceEn
 * @output_base: the value in IA32_RTIT_OUTPUT_BASE; stale while TraceEn is set
 * @output_mask: the value in IA32_RTIT_OUTPUT_MASK_PTRS; likewise
 * @event: the event that has the trace unit
 * @capture: that event's capture; other CPUs compare it, but never dereference it
 * @followed: task/run.c picked @event, which is a follower's; if false, perf scheduled it
 * @running: the follower whose member has this CPU, or NULL
 * @buf: the buffer of @handle, or NULL if no transaction is open
 * @ctl: the value in RTIT_CTL, without TraceEn
 * @requests: PT_REQUEST_ bits that have not been served
 * @busy: pt_request() is running, so whatever interrupts it must only add to @requests
 * @state: whether we may use this CPU
 * @written: TraceEn has been set during this transaction
 * @no_buffer: perf_aux_output_begin() has given us no buffer of ours
 * @psb_due: the next start is to begin with a PSB
 * @trace_stopped: a stop range has ended the trace until the event is next started
 * @task_blocked: the current thread is outside its window, is being held, or is no member
 * @hold_until: STOP is near, so threads are held until this time in jiffies; or 0
 * @hold_work: holds the current thread; the handler is that of task/hold.c
 * @stats: totals since the module was loaded
 *
 * Only its own CPU writes to it, with interrupts off, but an NMI may come at any
 * point. The callers of pt_request() set @event, @capture, @state, @psb_due,
 * @trace_stopped, @no_buffer and @task_blocked before they call it. Everything else
 * belongs to whoever has set @busy, except @requests, which changes atomically, and
 * the copies of MSRs, which host/ sets while @state keeps requests away from them.
 * @followed and @running never change in NMI, and pt_request() does not use them.
 * Other CPUs read @capture and @stats, and nothing more.
 */
struct pt {
	struct perf_output_handle handle;
	struct pt_filters filters;
	int handle_nmi;
	int vmx_on;
	int pause_allowed;
	int resume_allowed;
	u64 output_base;
	u64 output_mask;

	struct perf_event *event;
	struct pt_capture *capture;
	bool followed;
	struct pt_follower *running;
	struct pt_buffer *buf;
	u64 ctl;
	unsigned int requests;
	bool busy;
	enum pt_cpu_state state;
	bool written;
	bool no_buffer;
	bool psb_due;
	bool trace_stopped;
	bool task_blocked;
	unsigned long hold_until;
	struct irq_work hold_work;
	struct pt_stats stats;
};

DECLARE_PER_CPU(struct pt, pt_cpu);

/* Arranges for the current thread to be held before it runs much more user code. Safe in NMI. */
static inline void pt_request_hold(void)
{
	irq_work_queue(this_cpu_ptr(&pt_cpu.hold_work));
}

#endif
