/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Following: the module, and not perf, decides which threads a capture traces.
 *
 * The capture has one CPU-wide event of PTCAP_FOLLOW_PMU_NAME on each CPU. That event has the
 * attr of a trace event, and traces while one of the capture's threads, a "member", runs there.
 * So captures with different members share a CPU. All of this needs CAP_PERFMON.
 *
 * read(2) on the event brings aux_head up to date, which a context switch does not.
 */
#ifndef _UAPI_PTCAP_FOLLOW_H
#define _UAPI_PTCAP_FOLLOW_H

#include <linux/types.h>

#define PTCAP_FOLLOW_PMU_NAME	"ptcap_follow"

enum ptcap_follow_kind {
	/* A process, the processes that descend from it, and all that they start */
	PTCAP_FOLLOW_PROCESS,
	/* Likewise, but a thread that exists already is traced only from its next execve(2). */
	PTCAP_FOLLOW_COMMAND,
	/* One thread */
	PTCAP_FOLLOW_THREAD,
	/* Whatever is in or below the cgroup that has a name, whenever one has it */
	PTCAP_FOLLOW_CGROUP,
};

/**
 * struct ptcap_follow_request - what attr.config1 of PTCAP_VERB_FOLLOW points at
 * @kind: an enum ptcap_follow_kind. All requests of a capture have the same, and only one can
 *        be for a cgroup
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
/* Write over the oldest entries. A mark or a freeze keeps the newer half of what is there. */
#define PTCAP_LOG_OVERWRITE	(1U << 0)
#define PTCAP_MAX_LOG_SIZE	(1ULL << 30)

/**
 * struct ptcap_log_request - what attr.config1 of PTCAP_VERB_LOG points at
 * @address: of zeroed memory, which stays pinned for as long as the capture has trace events.
 *           Its first page is a struct perf_event_mmap_page, of which data_head, data_tail and
 *           data_size work as in perf. The pages after it are a ring of struct ptcap_log_entry
 * @size: of that ring in bytes: a power of two, and at least a page
 * @cpu: whose switches it takes, or PTCAP_LOG_NEWS
 * @wake_fd: an eventfd that is signalled at each quarter of the ring and for urgent news, or -1
 * @flags: PTCAP_LOG_OVERWRITE
 * @reserved: 0
 *
 * The @wake_fd of the news is also signalled, with no entry, when a member may have mapped new
 * code, and when a thread of PTCAP_FOLLOW_THREAD ends. So tracking events need not wake the reader.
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
	/* In either kind of log: entries were dropped from now until the next entry. */
	PTCAP_LOG_LOST,

	/*
	 * In the log of a CPU: a member begins to run. It was runnable all the while, or is new,
	 * or was running already when the trace or the log began or went on.
	 */
	PTCAP_LOG_IN,
	/* It begins to run, and the other thread had woken it. */
	PTCAP_LOG_IN_WOKEN,
	/* It begins to run, and a timer or a device had woken it. */
	PTCAP_LOG_IN_WOKEN_BY_INTERRUPT,
	/* It leaves the CPU. The other thread is the next, if that displaces it or is a member. */
	PTCAP_LOG_OUT_PREEMPTED,
	PTCAP_LOG_OUT_SLEEPING,
	PTCAP_LOG_OUT_BLOCKED,
	PTCAP_LOG_OUT_STOPPED,
	/* It is ending, or is a member no longer. */
	PTCAP_LOG_OUT_GONE,
	/* The name of the other thread of the next entry, if that thread is no member */
	PTCAP_LOG_NAME,
	/* A page fault in user mode, while the trace runs */
	PTCAP_LOG_FAULT,
	/* Until the next entry it runs untraced, as the CPU has had no event since it came online. */
	PTCAP_LOG_NO_EVENT,
	/* Until the next entry it runs untraced, as it has a trace event of its own. */
	PTCAP_LOG_OWN_EVENT,

	/* In the news: a member has started this process. The other thread is that member. */
	PTCAP_LOG_BORN,
	/* Urgent: a process has become a member in another way. The other thread is its parent. */
	PTCAP_LOG_JOINED,
	/* A process has left the cgroup, or a member has started it outside the cgroup. */
	PTCAP_LOG_LEFT,
	/* Urgent: this thread should be a member, but is in another capture, or memory was short. */
	PTCAP_LOG_MISSED,
	/* Urgent: the CPU with the number in @tid has come online, and needs new events. */
	PTCAP_LOG_CPU_ONLINE,
};

/* The number of the system call is from the i386 table. */
#define PTCAP_LOG_SYSCALL_32	(1U << 0)
/* ptcap_log_entry.wake_delay counts nanoseconds that are shifted right by this. */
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
 * @other_tid: the other thread; 0 for none, for the idle task, and outside the namespace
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
