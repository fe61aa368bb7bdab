/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the ptcap module shares with readers and BPF programs. Only constants,
 * so that BPF code can include it beside any vmlinux.h.
 */
#ifndef _UAPI_PTCAP_H
#define _UAPI_PTCAP_H

#define PTCAP_PMU_NAME			"ptcap"
#define PTCAP_CONTROL_PMU_NAME		"ptcap_control"

/*
 * Trace events. attr.config has the layout of intel_pt. attr.config1 holds the
 * options below, each of which is a term in the PMU's format/ directory.
 */

/* Every start, by enable or by switch-in, begins with a PSB. */
#define PTCAP_PSB_ON_START		(1ULL << 0)
/*
 * In overwrite mode aux_head counts every byte written, and no PERF_RECORD_AUX
 * is logged but for gaps. In either mode, read(2) on the event brings aux_head
 * up to date before it returns, if the event or a child of it is running.
 */
#define PTCAP_ABS_HEAD			(1ULL << 1)
/* Keep the kernel's [uprobes] page out of the trace, where the CPU can. */
#define PTCAP_SKIP_UPROBES		(1ULL << 2)
/* Make a thread wait for the reader, rather than lose its trace. It needs a capture. */
#define PTCAP_LOSSLESS			(1ULL << 3)
/* Trace a thread only between PTCAP_VERB_ENTER and PTCAP_VERB_LEAVE. It needs a capture. */
#define PTCAP_WINDOWED			(1ULL << 4)
/* Keep each thread's user-mode call stack in the LBR. It needs a capture. */
#define PTCAP_CALL_STACK		(1ULL << 5)
/* How long PTCAP_LOSSLESS waits for the reader; 0 selects the default. */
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

/* A user without CAP_IPC_LOCK can have so many captures that are lossless or guard a ring. */
#define PTCAP_MAX_LOSSLESS_CAPTURES	64

/* PTCAP_VERB_WAIT lasts at most this long. */
#define PTCAP_WAIT_MS			2000

/* For PTCAP_VERB_QUIET: triggers are off. */
#define PTCAP_QUIET_FOREVER		(~0ULL)

/* PTCAP_CALL_STACK keeps at most this many callers. */
#define PTCAP_MAX_FRAMES		32

/*
 * Captures. The trace and control events that one address space opens with the
 * same non-zero attr.config2 form a capture. Its trace events must agree on
 * config1, and be all per-task, all CPU-wide, or all of ptcap_follow.h.
 *
 * A full buffer does not disable an event of a capture. Instead of
 * PERF_AUX_FLAG_TRUNCATED it logs PTCAP_AUX_FLAG_FULL, and the trace goes on
 * at the next PTCAP_VERB_WAKE or context switch that finds room.
 *
 * A PERF_RECORD_AUX with PERF_AUX_FLAG_TRUNCATED or PERF_AUX_FLAG_PARTIAL
 * reports a gap at aux_offset + aux_size. The bytes before it may end in a
 * packet that was cut off; those after it begin with a PSB. PARTIAL alone means
 * that the CPU was in VMX operation. Otherwise it comes with one of these:
 */
#define PTCAP_AUX_FLAG_FULL		0x0100
#define PTCAP_AUX_FLAG_ERROR		0x0200

/*
 * Control events. attr.config is a verb, which is performed each time that the
 * event is read while it is active, and the event's count is the result. So a
 * thread opens its own on itself (pid 0, cpu -1), and a BPF program uses the
 * CPU-wide one of the CPU that it runs on. A disabled event does nothing. As
 * inserting an event into a BPF map reads it, enable it afterwards.
 */
enum ptcap_verb {
	/*
	 * Result: 1 if the capture has a trace event on this CPU now or, if it
	 * follows its threads, if the current thread is one of them.
	 */
	PTCAP_VERB_TRACED,
	/*
	 * Stop the trace and publish aux_head: on this CPU before returning, on
	 * the others by interrupt. Result: 1, or 0 if it was frozen already.
	 */
	PTCAP_VERB_FREEZE,
	/* Undo a freeze. Each stream goes on with a PSB. Result: 1 if it was frozen. */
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
	/* A tail has moved: restart full buffers, release held threads. Result: 1. */
	PTCAP_VERB_WAKE,
	/* Result: the nanoseconds for which threads were held, summed over them. */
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
	 * This acts when the event is opened, and not when read. attr.config1 is
	 * the address at which the caller has mapped the ring of some event of
	 * one CPU. From then on PTCAP_LOSSLESS also holds a thread on that CPU
	 * while that ring's data area is more than half full. Result: 1.
	 */
	PTCAP_VERB_GUARD_RING,
	/*
	 * MARK protects the trace of this moment from being overwritten, until
	 * UNMARK. Calls nest. It needs PTCAP_ABS_HEAD in overwrite mode: the
	 * capture freezes itself before a CPU has written another 3/4 of its
	 * ring, and the next PTCAP_VERB_FREEZE still returns 1. A thaw moves the
	 * mark to the present. Result: 1, or 0 if there was no mark to remove.
	 */
	PTCAP_VERB_MARK,
	PTCAP_VERB_UNMARK,
	/*
	 * For triggers. FIRE is PTCAP_VERB_FREEZE, unless the capture is quiet.
	 * FIRE_LATER only sets a mark, and the trace goes on until the reader
	 * performs PTCAP_VERB_FREEZE, which then returns 0. Result: 1, or 0 if
	 * the hit was passed over.
	 */
	PTCAP_VERB_FIRE,
	PTCAP_VERB_FIRE_LATER,
	/*
	 * This acts when the event is opened. The capture is quiet until the
	 * time in attr.config1, in perf's clock. Result: 1.
	 */
	PTCAP_VERB_QUIET,
	/*
	 * Result: how many hits were passed over, other than under
	 * PTCAP_QUIET_FOREVER. Those that follow a freeze show after its thaw.
	 */
	PTCAP_VERB_PASSED_OVER,
	/* Result: the time at which a mark froze the capture, or 0. */
	PTCAP_VERB_STOPPED_AT,
	/*
	 * The current thread sleeps before it returns to user mode. Once a wait
	 * has lasted PTCAP_WAIT_MS, no thread waits until the reader has ended
	 * that wait. It needs CAP_PERFMON and CAP_BPF. Result: a ticket,
	 * counting from 1, or 0 if the thread does not wait.
	 */
	PTCAP_VERB_WAIT,
	/* End the wait with the next ticket. Closing the event ends all, for good. Result: 1. */
	PTCAP_VERB_GO_ON,
	/*
	 * Result: where a thread of a PTCAP_CALL_STACK capture is in user mode,
	 * then each call site on its stack, then 0. attr.config1 is the thread,
	 * whose stack is taken when the event is opened. With 0 it is whichever
	 * thread is current when the event is read for the first value of a stack.
	 */
	PTCAP_VERB_THREAD_FRAME,
	/* PTCAP_VERB_WAIT without its time limit, for a thread that would crash if it went on. */
	PTCAP_VERB_WAIT_UNTIMED,
	/*
	 * This acts when the event is opened. attr.config1 points at a request
	 * for uprobes, which ptcap_probe.h describes. It needs CAP_PERFMON and
	 * CAP_BPF, and root or CAP_DAC_OVERRIDE. Result: the state of the file.
	 */
	PTCAP_VERB_PROBE,
	/*
	 * These act when the event is opened, on a capture that has an event of
	 * PTCAP_FOLLOW_PMU_NAME. attr.config1 points at a request, which
	 * ptcap_follow.h describes. FOLLOW adds threads to the capture, and LOG
	 * gives it a log. Result: 1.
	 */
	PTCAP_VERB_FOLLOW,
	PTCAP_VERB_LOG,
	/*
	 * Result: the process that traced the thread in attr.config1 when the
	 * event was opened, or 0.
	 */
	PTCAP_VERB_HOLDER,
	/* Result: the time at which the present freeze began, whoever made it, or 0. */
	PTCAP_VERB_FROZEN_AT,
	PTCAP_NR_VERBS
};

#endif
