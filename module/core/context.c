// SPDX-License-Identifier: GPL-2.0
/*
 * Decides whether this CPU should be tracing, and serializes those who ask.
 *
 * Requests come from the PMU's callbacks, from IPIs, from NMIs and from BPF
 * programs, which may be attached to any of those. They nest but never run in
 * parallel, so one flag is the lock: a request that finds the context busy
 * leaves a bit for the one it interrupted, which looks again before it returns.
 * Nothing that pt_reconcile() calls needs to reason about NMIs.
 */
#include <asm/nmi.h>

#include "compat/compat.h"
#include "core/context.h"
#include "core/output.h"

DEFINE_PER_CPU(struct pt, pt_cpu);

/* Set for a reboot, kexec or panic, after which the next kernel may reuse the AUX pages. */
static bool pt_shutting_down __read_mostly;

enum pt_goal {
	PT_CLOSED,	/* no transaction, so the head is published */
	PT_PAUSED,	/* a transaction, but TraceEn clear */
	PT_RUNNING,
};

static __always_inline enum pt_goal pt_goal(struct pt *pt)
{
	struct perf_event *event = READ_ONCE(pt->event);
	struct pt_capture *capture = READ_ONCE(pt->capture);

	if (!event || (READ_ONCE(event->hw.state) & PERF_HES_STOPPED))
		return PT_CLOSED;
	if (pt->state == PT_CPU_ABSENT || pt->state == PT_CPU_SUSPENDED ||
	    READ_ONCE(pt_shutting_down))
		return PT_CLOSED;
	if (capture && pt_gates_frozen(&capture->gates))
		return PT_CLOSED;
	if (capture && (READ_ONCE(capture->gates.paused) || READ_ONCE(pt->task_blocked)))
		return PT_PAUSED;
	return pt_event_aux_paused(event) ? PT_PAUSED : PT_RUNNING;
}

static void pt_reconcile(struct pt *pt, bool publish)
{
	enum pt_goal goal = pt_goal(pt);

	if (pt->pause_allowed) {
		if (goal == PT_RUNNING && !publish)
			return;
		pt_output_pause(pt);
	} else if (goal == PT_RUNNING && pt->written && !publish) {
		/* The PMI for a STOP that was reached before the pause may be late. */
		publish = pt_rtit_halted();
	}

	if (pt->buf && (publish || goal == PT_CLOSED)) {
		pt_output_end(pt);
		/* A full buffer or a stop range changes the answer. */
		if (goal != PT_CLOSED)
			goal = pt_goal(pt);
	}
	if (goal == PT_CLOSED || pt->trace_stopped) {
		pt->hold_until = 0;
		return;
	}

	if (!pt->buf)
		pt_output_begin(pt, goal == PT_RUNNING);
	if (goal == PT_RUNNING && pt->resume_allowed)
		pt_output_resume(pt);
}

/**
 * pt_request() - make this CPU's hardware agree with what is wanted of it
 * @request: PT_REQUEST_ bits
 *
 * The work is done on return, unless the caller has interrupted another request.
 *
 * Context: interrupts off; NMI is fine.
 */
void pt_request(unsigned int request)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	lockdep_assert_irqs_disabled();
	/* The this_cpu operations on @requests are atomic against NMIs. */
	this_cpu_or(pt_cpu.requests, request);
	if (READ_ONCE(pt->busy))
		return;

	do {
		WRITE_ONCE(pt->busy, true);
		barrier();
		request = this_cpu_xchg(pt_cpu.requests, 0);
		pt_reconcile(pt, request & PT_REQUEST_PUBLISH);
		barrier();
		WRITE_ONCE(pt->busy, false);
	} while (READ_ONCE(pt->requests));
}

/*
 * Stops the trace at once, for a caller that has just made the goal PT_CLOSED. Such a caller cannot
 * wait for an interrupted request to notice: after a panic that request never resumes.
 */
void pt_request_stop(void)
{
	struct pt *pt = this_cpu_ptr(&pt_cpu);

	if (READ_ONCE(pt->busy) && pt->state == PT_CPU_OURS)
		pt_rtit_force_off();
	/* Publishing restarts the trace, should the goal have changed back by then. */
	pt_request(PT_REQUEST_PUBLISH);
}

/* Stops this CPU's trace, and keeps any CPU from starting one again. Interrupts are off. */
void pt_shutdown(void)
{
	WRITE_ONCE(pt_shutting_down, true);
	pt_request_stop();
}

/*
 * This runs after the core PMU's handler, which has acknowledged the PMI,
 * unmasked LVTPC and claimed the NMI; our claim on intel_pt keeps that handler
 * active. So nothing says whether this NMI was a PMI, and claiming it as well
 * would hide unknown ones.
 */
static int pt_nmi(unsigned int type, struct pt_regs *regs)
{
	if (this_cpu_read(pt_cpu.handle_nmi)) {
		this_cpu_inc(pt_cpu.stats.pmis);
		pt_request(PT_REQUEST_PUBLISH);
	}
	return NMI_DONE;
}

int pt_nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, pt_nmi, 0, KBUILD_MODNAME);
}

void pt_nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
