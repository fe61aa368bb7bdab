/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of the ptcap module, for readers and BPF programs. It has only constants, so that
 * BPF code can include it beside any vmlinux.h.
 *
 * A "reader" is the process that opens the events and collects their trace. A "capture" is a
 * group of events that it controls as one, and a "verb" is an order to a capture.
 */
#ifndef _UAPI_PTCAP_H
#define _UAPI_PTCAP_H

#define PTCAP_PMU_NAME			"ptcap"
#define PTCAP_CONTROL_PMU_NAME		"ptcap_control"

/*
 * Trace events. attr.config has the layout of intel_pt. attr.config1 holds the
 * options below, each of which is a term in the PMU's format/ directory.
 */

/* Write a PSB each time that the event is enabled or switched in. */
#define PTCAP_PSB_ON_START		(1ULL << 0)
/*
 * In overwrite mode aux_head counts every byte written instead of wrapping, and PERF_RECORD_AUX
 * is logged only for gaps. In streaming mode as well, read(2) on the event brings aux_head up to
 * date before it returns, if the event or a child of it is running.
 */
#define PTCAP_ABS_HEAD			(1ULL << 1)
/* Keep the kernel's [uprobes] page out of the trace, where the CPU can. */
#define PTCAP_SKIP_UPROBES		(1ULL << 2)
/* Stop a thread until the reader makes room, rather than lose its trace. Needs a capture. */
#define PTCAP_LOSSLESS			(1ULL << 3)
/* Trace a thread only between PTCAP_VERB_ENTER and PTCAP_VERB_LEAVE. Needs a capture. */
#define PTCAP_WINDOWED			(1ULL << 4)
/* Keep each thread's user-mode call stack in the LBR. Needs a capture. */
#define PTCAP_CALL_STACK		(1ULL << 5)
/* The bits from here up are PTCAP_LOSSLESS's time-out in milliseconds; 0 selects the default. */
#define PTCAP_HOLD_MS_SHIFT		32
#define PTCAP_HOLD_MS_DEFAULT		10000

/* The smallest AUX area in streaming mode */
#define PTCAP_MIN_STREAM_SIZE		(8 * 1024)
/* The smallest AUX area with PTCAP_LOSSLESS */
#define PTCAP_MIN_LOSSLESS_SIZE		(16 * 1024)
/* The smallest AUX area with PTCAP_ABS_HEAD in overwrite mode */
#define PTCAP_MIN_ABS_HEAD_SIZE		(64 * 1024)

/* PTCAP_LOSSLESS asks for a PMI when this much of the AUX area is left, in whole pages. */
#define PTCAP_LOSSLESS_MARGIN(size)	((size) / 8 * 3)

/* PTCAP_VERB_GUARD_RING accepts this many rings for each CPU of a capture. */
#define PTCAP_MAX_GUARDED_RINGS		2

/* The limit on a user's captures that are lossless or guard a ring. CAP_IPC_LOCK lifts it. */
#define PTCAP_MAX_LOSSLESS_CAPTURES	64

/* PTCAP_VERB_WAIT lasts at most this long. */
#define PTCAP_WAIT_MS			2000

/* An attr.config1 for PTCAP_VERB_QUIET that turns triggers off until the next such verb */
#define PTCAP_QUIET_FOREVER		(~0ULL)

/* PTCAP_CALL_STACK keeps at most this many callers. */
#define PTCAP_MAX_FRAMES		32

/*
 * Captures. The trace and control events that one address space opens with the same non-zero
 * attr.config2 form a capture. Its trace events must agree on config1, and be of one kind: all
 * per-task, all CPU-wide, or all of PTCAP_FOLLOW_PMU_NAME (see ptcap_follow.h).
 *
 * A full buffer does not disable an event of a capture. The event logs PTCAP_AUX_FLAG_FULL
 * instead of PERF_AUX_FLAG_TRUNCATED, and the trace goes on at the next PTCAP_VERB_WAKE or
 * context switch that finds room.
 *
 * A PERF_RECORD_AUX with PERF_AUX_FLAG_TRUNCATED or PERF_AUX_FLAG_PARTIAL reports a gap at
 * aux_offset + aux_size. The bytes before the gap may end in a packet that was cut off; those
 * after it begin with a PSB. PARTIAL alone means that the CPU was in VMX operation. For a full
 * buffer or a hardware error, PARTIAL comes with one of these flags:
 */
#define PTCAP_AUX_FLAG_FULL		0x0100
#define PTCAP_AUX_FLAG_ERROR		0x0200

/*
 * Control events. attr.config is a verb. Each read of the event performs the verb, and the
 * event's count is the result.
 *
 * The event must be active on the CPU that reads it. So a thread opens events on itself (pid 0,
 * cpu -1), and a BPF program reads the CPU-wide event of the CPU that it runs on. A disabled
 * event does nothing. Inserting an event into a BPF map reads it, so enable it afterwards.
 *
 * The verbs that act "on opening" do their work in perf_event_open(2), and not at each read.
 */
enum ptcap_verb {
	/*
	 * Result: 1 if the current thread is traced, or else 0. For a capture of
	 * PTCAP_FOLLOW_PMU_NAME that means that the thread is a member. For any other it means
	 * that one of the capture's trace events is scheduled on this CPU.
	 */
	PTCAP_VERB_TRACED,
	/*
	 * Stop the trace and publish aux_head: on this CPU before returning, on the others by
	 * interrupt. Result: 1 if the caller now owns the freeze, or 0 if an earlier FREEZE, FIRE
	 * or FIRE_LATER owns it.
	 */
	PTCAP_VERB_FREEZE,
	/* Undo a freeze. Each CPU's trace goes on with a PSB. Result: 0 if there was none, or 1. */
	PTCAP_VERB_THAW,
	/* Suspend and continue the trace on all CPUs, with no gap. Result: 1. */
	PTCAP_VERB_PAUSE,
	PTCAP_VERB_RESUME,
	/*
	 * The current thread enters or has left a window of a PTCAP_WINDOWED
	 * capture. Result: 1, or 0 if the thread is not one of the capture's.
	 */
	PTCAP_VERB_ENTER,
	PTCAP_VERB_LEAVE,
	/*
	 * The reader has moved aux_tail or data_tail: restart the buffers that were full, and
	 * release the threads that PTCAP_LOSSLESS holds. Result: 1.
	 */
	PTCAP_VERB_WAKE,
	/* Result: the nanoseconds for which PTCAP_LOSSLESS has held threads, summed over them. */
	PTCAP_VERB_HELD_NS,
	/*
	 * Result: the next call site on the user stack of the thread that froze
	 * a PTCAP_CALL_STACK capture, innermost first; 0 after the last.
	 */
	PTCAP_VERB_NEXT_FRAME,
	/* Result: how many threads went without per-task data for lack of memory. */
	PTCAP_VERB_MISSED_TASKS,
	/* Result: the time in perf's clock, for which BPF has no helper. */
	PTCAP_VERB_CLOCK,
	/*
	 * On opening: have PTCAP_LOSSLESS protect a ring of sideband too. attr.config1 is the
	 * address at which the caller has mapped the ring of any event that is bound to a CPU.
	 * Threads on that CPU are then also held while the ring's data area is more than half
	 * full. Result: 1.
	 */
	PTCAP_VERB_GUARD_RING,
	/*
	 * MARK protects the trace of this moment from being overwritten, until UNMARK. Calls
	 * nest. The capture must have PTCAP_ABS_HEAD in overwrite mode. It freezes itself before
	 * a CPU has written another 3/4 of its ring. Nobody owns such a freeze, so the next
	 * FREEZE still returns 1. A thaw moves the mark to the present. Result: 1, or 0 if UNMARK
	 * found no mark to remove.
	 */
	PTCAP_VERB_MARK,
	PTCAP_VERB_UNMARK,
	/*
	 * A trigger has been hit. FIRE acts as FREEZE. FIRE_LATER takes ownership of the next
	 * freeze and sets a mark, but the trace goes on until the reader performs FREEZE, which
	 * then returns 0. Result: 1, or 0 if the hit was passed over, because the capture is
	 * quiet or another hit owns the freeze.
	 */
	PTCAP_VERB_FIRE,
	PTCAP_VERB_FIRE_LATER,
	/*
	 * On opening: make the capture quiet, so that it passes over FIRE and FIRE_LATER, until
	 * the time in attr.config1, in perf's clock. Result: 1.
	 */
	PTCAP_VERB_QUIET,
	/*
	 * Result: how many hits were passed over, except under PTCAP_QUIET_FOREVER. Hits that
	 * come while another hit owns the freeze are added only at its thaw.
	 */
	PTCAP_VERB_PASSED_OVER,
	/* Result: the time at which a mark froze the capture, or 0. */
	PTCAP_VERB_STOPPED_AT,
	/*
	 * The current thread sleeps before it returns to user mode, until GO_ON ends the wait or
	 * PTCAP_WAIT_MS have passed. After such a time-out the reader counts as stuck: WAIT does
	 * nothing until GO_ON has reached the ticket that timed out. Needs CAP_PERFMON and
	 * CAP_BPF. Result: a ticket, counting from 1, or 0 if the thread does not wait.
	 */
	PTCAP_VERB_WAIT,
	/*
	 * End the wait that has the lowest ticket not yet ended. Closing the event ends every
	 * wait, present and future. Result: 1.
	 */
	PTCAP_VERB_GO_ON,
	/*
	 * Successive reads give the user stack of a thread of a PTCAP_CALL_STACK capture: its
	 * instruction pointer, then each call site, innermost first, then 0. If attr.config1 is a
	 * thread ID, that thread's stack is copied on opening. If it is 0, each read that begins
	 * a stack copies the current thread's.
	 */
	PTCAP_VERB_THREAD_FRAME,
	/* PTCAP_VERB_WAIT without its time limit, for a thread that would crash if it went on. */
	PTCAP_VERB_WAIT_UNTIMED,
	/*
	 * On opening: set or change uprobes. attr.config1 points at a struct ptcap_probe_request.
	 * Needs CAP_PERFMON and CAP_BPF, and root or CAP_DAC_OVERRIDE. Result: the PTCAP_FILE_
	 * bits of ptcap_probe.h.
	 */
	PTCAP_VERB_PROBE,
	/*
	 * On opening, for a capture with an event of PTCAP_FOLLOW_PMU_NAME. FOLLOW adds threads
	 * to the capture; attr.config1 points at a struct ptcap_follow_request. LOG gives it a
	 * log; attr.config1 points at a struct ptcap_log_request. Result: 1.
	 */
	PTCAP_VERB_FOLLOW,
	PTCAP_VERB_LOG,
	/*
	 * On opening: find out who traces the thread whose ID is in attr.config1. Result: that
	 * reader's PID, or 0.
	 */
	PTCAP_VERB_HOLDER,
	/* Result: the time at which the present freeze began, whoever made it, or 0. */
	PTCAP_VERB_FROZEN_AT,
	PTCAP_NR_VERBS
};

#endif
