/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module's log adds to perf's records about threads. The addition lies between a record's
 * own members and its struct perf_sample_id. perf finds the sample_id from the record's end, and so
 * passes over the addition. Members may be appended.
 */
#ifndef PTCAP_PERFDATA_SCHEDULING_H
#define PTCAP_PERFDATA_SCHEDULING_H

#include <stddef.h>

#include "perfdata/format.h"

#define PTCAP_SWITCH_MAGIC	0x77737470	/* "ptsw" */
#define PTCAP_FAULT_MAGIC	0x66707470	/* "ptpf" */

enum ptcap_switch_reason {
	/* Switch-in: the thread was runnable all the while, or is new, or was running already. */
	PTCAP_IN_RUNNABLE,
	/* Switch-in: the other thread woke it. */
	PTCAP_IN_WOKEN,
	/* Switch-in: a timer or a device woke it, so there is no other thread. */
	PTCAP_IN_WOKEN_BY_INTERRUPT,

	/* Switch-out, with the other thread running next. The letters are those of ps(1). */
	PTCAP_OUT_PREEMPTED,	/* R */
	PTCAP_OUT_SLEEPING,	/* S */
	PTCAP_OUT_BLOCKED,	/* D */
	PTCAP_OUT_STOPPED,	/* T */
	/* Switch-out: it has ended, or is no longer one of the target's. */
	PTCAP_OUT_GONE,
};

/* In ptcap_switch.flags: @syscall is a number from the i386 table. */
#define PTCAP_SWITCH_SYSCALL_32	(1U << 0)

/* A PERF_RECORD_SWITCH. Its struct perf_sample_id names the thread that comes or goes. */
struct ptcap_switch {
	struct perf_event_header header;
	uint32_t magic;
	uint8_t reason;
	uint8_t flags;
	/* Switch-out: the system call that the thread is in, or -1. Switch-in: -1. */
	int16_t syscall;
	/*
	 * The thread that woke this one, or that runs next. Both are 0 if there is none, if it is
	 * the idle task, or if it is outside the reader's PID namespace.
	 */
	uint32_t other_pid, other_tid;
	/* Switch-in after a wake-up: when that was. It can be just before the switch-out. */
	uint64_t woken_at;
	/* Empty if the other thread is one of the target's, which PERF_RECORD_COMM names. */
	char other_name[16];
};

/* A PERF_RECORD_ITRACE_START that tells of a page fault in user mode, as the kernel is entered. */
struct ptcap_fault {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint32_t magic, reserved;
	uint64_t ip;
};

/* Returns NULL unless @record is a switch that was made from the module's log. */
static inline const struct ptcap_switch *ptcap_switch_of(const struct perf_event_header *record)
{
	const struct ptcap_switch *details = (const void *)record;

	if (record->type != PERF_RECORD_SWITCH ||
	    record->size < sizeof(*details) + sizeof(struct perf_sample_id))
		return NULL;
	return details->magic == PTCAP_SWITCH_MAGIC ? details : NULL;
}

/* Returns NULL unless @record tells of a page fault. */
static inline const struct ptcap_fault *ptcap_fault_of(const struct perf_event_header *record)
{
	const struct ptcap_fault *fault = (const void *)record;

	if (record->type != PERF_RECORD_ITRACE_START ||
	    record->size < sizeof(*fault) + sizeof(struct perf_sample_id))
		return NULL;
	return fault->magic == PTCAP_FAULT_MAGIC ? fault : NULL;
}

#endif
