/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Following: the module, and not perf, decides which threads a capture traces.
 *
 * The capture has one CPU-wide event of PTCAP_FOLLOW_PMU_NAME on each CPU. Such an event has the
 * attr of a trace event, but traces only while one of the capture's threads, a "member", runs on
 * its CPU. So captures with different members share a CPU. Following needs CAP_PERFMON.
 *
 * A context switch does not bring aux_head up to date; read(2) on the event does.
 */
#ifndef _UAPI_PTCAP_FOLLOW_H
#define _UAPI_PTCAP_FOLLOW_H

#include <linux/types.h>

#define PTCAP_FOLLOW_PMU_NAME	"ptcap_follow"

enum ptcap_follow_kind {
	/* A process, the processes that descend from it, and all that they start */
	PTCAP_FOLLOW_PROCESS,
	/* As PTCAP_FOLLOW_PROCESS, but an existing thread is traced only from its next exec. */
	PTCAP_FOLLOW_COMMAND,
	/* One thread */
	PTCAP_FOLLOW_THREAD,
	/* The threads in or below the cgroup at a path, even if it is made, or made again, later */
	PTCAP_FOLLOW_CGROUP,
};

/**
 * struct ptcap_follow_request - what attr.config1 of PTCAP_VERB_FOLLOW points at
 * @kind: an enum ptcap_follow_kind. All requests of a capture must be of one kind, and a capture
 *        can follow only one cgroup
 * @id: the process or thread. For a cgroup, the descriptor of a directory of cgroup v2
 * @path: for a cgroup, points at its path from that directory: "", or such as "/a/b"
 * @busy_tid: with EBUSY, set by the module to a thread that is in another capture
 * @reserved: 0
 *
 * The reader's own threads never become members. After a failure, close the capture.
 */
struct ptcap_follow_request {
	__u32 kind;
	__s32 id;
	__u64 path;
	__s32 busy_tid;
	__u32 reserved;
};

/* For ptcap_log_request.cpu: the log of what happens to the capture as a whole */
#define PTCAP_LOG_NEWS		(-1)
/*
 * Overwrite the oldest entries instead of waiting for data_tail. After a mark or a freeze, new
 * entries may fill only half of the ring, so that the half before that moment survives.
 */
#define PTCAP_LOG_OVERWRITE	(1U << 0)
#define PTCAP_MAX_LOG_SIZE	(1ULL << 30)

/**
 * struct ptcap_log_request - what attr.config1 of PTCAP_VERB_LOG points at
 * @address: of zeroed memory, which stays pinned for as long as the capture has trace events.
 *           Its first page is a struct perf_event_mmap_page, of which data_head, data_tail and
 *           data_size work as in perf. The pages after it are a ring of struct ptcap_log_entry
 * @size: of that ring in bytes: a power of two, and at least a page
 * @cpu: the CPU whose context switches are logged, or PTCAP_LOG_NEWS
 * @wake_fd: an eventfd that is signalled at each quarter of the ring and for urgent news, or -1
 * @flags: PTCAP_LOG_OVERWRITE
 * @reserved: 0
 *
 * The @wake_fd of the news is also signalled, with no entry, when a member faults or leaves a CPU
 * and the size of its process's code has changed. So tracking events need not wake the reader.
 *
 * With PTCAP_LOSSLESS, a CPU's log is one of its guarded rings.
 */
struct ptcap_log_request {
	__u64 address;
	__u64 size;
	__s32 cpu;
	__s32 wake_fd;
	__u32 flags;
	__u32 reserved;
};

enum ptcap_log_type {
	/* In any log: entries were dropped from this time until the next entry. */
	PTCAP_LOG_LOST,

	/*
	 * In the log of a CPU: a member begins to run, with no wake-up. It had been preempted, or
	 * is new, or was running already when the trace or the log began or resumed.
	 */
	PTCAP_LOG_IN,
	/* A member begins to run, and @other_tid had woken it. */
	PTCAP_LOG_IN_WOKEN,
	/* A member begins to run, and an interrupt, such as a timer's, had woken it. */
	PTCAP_LOG_IN_WOKEN_BY_INTERRUPT,
	/*
	 * A member leaves the CPU: still runnable, in an interruptible sleep, in an
	 * uninterruptible one, or stopped by a signal or a debugger. @other_tid is the next
	 * thread to run, if that preempts the member or is a member too.
	 */
	PTCAP_LOG_OUT_PREEMPTED,
	PTCAP_LOG_OUT_SLEEPING,
	PTCAP_LOG_OUT_BLOCKED,
	PTCAP_LOG_OUT_STOPPED,
	/* A member leaves the CPU because it is exiting, or stops being a member. */
	PTCAP_LOG_OUT_GONE,
	/* @name is that of the next entry's @other_tid, which is not a member. */
	PTCAP_LOG_NAME,
	/* A page fault in user mode, while the trace runs */
	PTCAP_LOG_FAULT,
	/*
	 * The member runs untraced until the next entry: its CPU has had no event since it came
	 * online.
	 */
	PTCAP_LOG_NO_EVENT,
	/*
	 * The member runs untraced until the next entry: a per-task trace event has the trace
	 * unit.
	 */
	PTCAP_LOG_OWN_EVENT,

	/*
	 * In the log PTCAP_LOG_NEWS, where an urgent entry signals wake_fd at once: a member has
	 * started the process @pid. @other_tid is its parent.
	 */
	PTCAP_LOG_BORN,
	/* Urgent: @pid has joined, but not as a member's new child. @other_tid is its parent. */
	PTCAP_LOG_JOINED,
	/* The process @pid has left the cgroup, or a member has started it outside the cgroup. */
	PTCAP_LOG_LEFT,
	/* Urgent: @tid should be a member, but is in another capture, or memory was short. */
	PTCAP_LOG_MISSED,
	/* Urgent: the CPU with the number in @tid has come online, and needs new events. */
	PTCAP_LOG_CPU_ONLINE,
};

/* In ptcap_log_entry.flags: @syscall is a number from the i386 table. */
#define PTCAP_LOG_SYSCALL_32	(1U << 0)
/* ptcap_log_entry.wake_delay is in nanoseconds, shifted right by this many bits. */
#define PTCAP_LOG_DELAY_SHIFT	6

/**
 * struct ptcap_log_entry - one thing that happened
 * @time: in perf's clock
 * @type: an enum ptcap_log_type
 * @flags: PTCAP_LOG_SYSCALL_32
 * @syscall: when a member leaves the CPU, the system call that it is in, or -1
 * @wake_delay: when a member begins to run, how long ago it was woken
 * @pid: the member's process, in the reader's PID namespace as all IDs are
 * @tid: the member
 * @other_pid: the process of @other_tid
 * @other_tid: as @type says; 0 for none, for the idle task, and outside the namespace
 * @ip: for PTCAP_LOG_FAULT, the instruction
 * @name: for PTCAP_LOG_NAME; it ends at the first NUL
 */
struct ptcap_log_entry {
	__u64 time;
	__u8 type;
	__u8 flags;
	__s16 syscall;
	__u32 wake_delay;
	union {
		struct {
			__u32 pid;
			__u32 tid;
			union {
				struct {
					__u32 other_pid;
					__u32 other_tid;
				};
				__u64 ip;
			};
		};
		char name[16];
	};
};

#endif
