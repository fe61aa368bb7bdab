/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For BPF programs that "ptcap snapshot --trigger bpf:FILE.o" loads. They call:
 *
 *	ptcap_freeze()		take a snapshot, if the current thread is traced
 *	ptcap_freeze_any()	take a snapshot, whichever thread this is
 *	ptcap_traced()		whether the current thread is traced
 *	ptcap_pause()		suspend the trace on all CPUs
 *	ptcap_resume()		continue it
 *
 * Each acts on the capture of the reader that loaded the program, and on no
 * other. The rest of this file is private to ptcap. If you use vmlinux.h,
 * include it first. The program's licence must be compatible with the GPL.
 */
#ifndef PTCAP_BPF_H
#define PTCAP_BPF_H

#ifndef __VMLINUX_H__
#include <linux/bpf.h>
#include <stdbool.h>
#endif

/* Each CPU has these entries in ptcap_controls. Reading one performs the module's verb. */
enum ptcap_slot {
	PTCAP_SLOT_TRACED,
	PTCAP_SLOT_CLOCK,
	PTCAP_SLOT_FREEZE,
	PTCAP_SLOT_PAUSE,
	PTCAP_SLOT_RESUME,
	PTCAP_SLOT_ENTER,
	PTCAP_SLOT_LEAVE,
	PTCAP_SLOT_MARK,
	PTCAP_SLOT_UNMARK,
	PTCAP_SLOT_WAIT,
	PTCAP_SLOT_THREAD_FRAME,
	PTCAP_SLOT_WAIT_UNTIMED,
	PTCAP_SLOTS_PER_CPU = 16
};

/* The one entry of ptcap_reader tells who the reader is. */
struct ptcap_reader {
	__u32 pid_namespace;
	__u32 pid;
};

/* ptcap_intervals has one of these for each trigger, by its number. */
struct ptcap_interval {
	/* Until this time, in perf's clock, the trigger's hits are only counted. */
	__u64 ends_at;
	__u64 passed_over;
};

/* In ptcap_hit.cpu: the thread was found by the reader, and has not hit a probe. */
#define PTCAP_NO_CPU 0xffffffffU

/* A record of ptcap_hits_v1. Compiled programs outlive a release: a new layout needs a new name. */
struct ptcap_hit {
	__u64 time;
	__u64 start_time;
	/* This is an address in the probed function. */
	__u64 function;
	__u64 user_ip;
	__u64 fault_address;
	__u32 trigger;
	__u32 pid, tid, cpu;
	__u32 signal;
	__u32 has_fault_address;
};

#ifdef __bpf__

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#define PTCAP_MAX_PID_LEVEL 32

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} ptcap_controls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ptcap_reader);
} ptcap_reader SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct ptcap_interval);
} ptcap_intervals SEC(".maps");

/* In a user's program the reader sets this to the number of its trigger. */
__weak const volatile __u32 ptcap_own_trigger SEC(".rodata.ptcap") = 0;

/* Each freeze and each crash puts one record here, which the reader takes before the thaw. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 * 1024);
} ptcap_hits_v1 SEC(".maps");

/* libbpf fits these to the running kernel. The suffix lets them stand beside vmlinux.h. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common___ptcap {
	unsigned int inum;
};

struct pid_namespace___ptcap {
	struct ns_common___ptcap ns;
};

struct upid___ptcap {
	int nr;
	struct pid_namespace___ptcap *ns;
};

struct pid___ptcap {
	unsigned int level;
	struct upid___ptcap numbers[1];
};

struct task_struct___ptcap {
	struct task_struct___ptcap *group_leader;
	struct pid___ptcap *thread_pid;
};

struct pt_regs___ptcap {
	unsigned long ip, sp;
};

#pragma clang attribute pop

/*
 * Linux 7.3 gives a program with a large frame one stack for each CPU, yet lets
 * a uprobe's program be preempted: two threads then overwrite each other's
 * variables. A program with a tail call keeps the thread's stack, even if the
 * verifier goes on to remove that call as dead code.
 */
static __always_inline void ptcap_keep_thread_stack(void)
{
	__u64 never = 0;

	barrier_var(never);
	if (never)
		bpf_tail_call((void *)0, (void *)0, 0);
}

static __always_inline __u64 ptcap_perform(enum ptcap_slot slot)
{
	__u32 index = bpf_get_smp_processor_id() * PTCAP_SLOTS_PER_CPU + slot;
	struct bpf_perf_event_value value = {};

	ptcap_keep_thread_stack();
	/* On failure the helper leaves zero. */
	bpf_perf_event_read_value(&ptcap_controls, index, &value, sizeof(value));
	return value.counter;
}

static __always_inline const struct ptcap_reader *ptcap_get_reader(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&ptcap_reader, &key);
}

/* Returns the ID of a thread as the reader sees it, or 0. */
static __always_inline __u32 ptcap_tid_of(struct task_struct___ptcap *task)
{
	const struct ptcap_reader *reader = ptcap_get_reader();
	struct pid___ptcap *pid = BPF_CORE_READ(task, thread_pid);
	__u32 levels = BPF_CORE_READ(pid, level);
	void *next = &pid->numbers[0];

	for (__u32 i = 0; reader && i <= levels && i <= PTCAP_MAX_PID_LEVEL; i++) {
		struct upid___ptcap *number = next;

		if (BPF_CORE_READ(number, ns, ns.inum) == reader->pid_namespace)
			return BPF_CORE_READ(number, nr);
		next += bpf_core_type_size(struct upid___ptcap);
	}
	return 0;
}

/* Not inlined, so that the verifier walks its loop once. */
__weak __noinline int ptcap_current_id(int of_process)
{
	struct task_struct___ptcap *task = (void *)bpf_get_current_task();

	return ptcap_tid_of(of_process ? BPF_CORE_READ(task, group_leader) : task);
}

/* The reader never counts, although a system-wide capture traces it. */
static __always_inline bool ptcap_traced(void)
{
	const struct ptcap_reader *reader = ptcap_get_reader();

	return ptcap_perform(PTCAP_SLOT_TRACED) && reader &&
	       (__u32)ptcap_current_id(true) != reader->pid;
}

/* Make @hit the current thread's, unless it names another. */
static __always_inline void ptcap_describe_current(struct ptcap_hit *hit)
{
	struct pt_regs___ptcap *regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	if (hit->cpu == PTCAP_NO_CPU)
		return;
	if (!hit->user_ip)
		hit->user_ip = BPF_CORE_READ(regs, ip);
	hit->pid = ptcap_current_id(true);
	hit->tid = ptcap_current_id(false);
	hit->cpu = bpf_get_smp_processor_id();
}

static __always_inline struct ptcap_interval *ptcap_interval_of(__u32 trigger)
{
	__u32 key = trigger ? trigger : ptcap_own_trigger;

	return bpf_map_lookup_elem(&ptcap_intervals, &key);
}

/* Tells whether @hit comes too soon after its trigger's last, and counts it if so. */
static __always_inline bool ptcap_pass_over(const struct ptcap_hit *hit)
{
	struct ptcap_interval *interval = ptcap_interval_of(hit->trigger);

	if (!interval || hit->time >= interval->ends_at)
		return false;
	__sync_fetch_and_add(&interval->passed_over, 1);
	return true;
}

/* Returns whether @hit has frozen the capture. It is then complete, and must be reported. */
static __always_inline bool ptcap_claim_freeze(struct ptcap_hit *hit)
{
	if (!hit->time)
		hit->time = ptcap_perform(PTCAP_SLOT_CLOCK);
	if (ptcap_pass_over(hit) || !ptcap_perform(PTCAP_SLOT_FREEZE))
		return false;
	ptcap_describe_current(hit);
	return true;
}

/* Sends @hit to the reader, which nothing else tells of the freeze. */
static __always_inline void ptcap_report(struct ptcap_hit *hit)
{
	bpf_ringbuf_output(&ptcap_hits_v1, hit, sizeof(*hit), BPF_RB_FORCE_WAKEUP);
}

static __always_inline bool ptcap_freeze_for(struct ptcap_hit *hit)
{
	if (!ptcap_claim_freeze(hit))
		return false;
	ptcap_report(hit);
	return true;
}

/*
 * ptcap_freeze_any() and ptcap_freeze() return false if they did nothing, as when a snapshot is
 * being taken already.
 */
static __always_inline bool ptcap_freeze_any(void)
{
	struct ptcap_hit hit = {};

	return ptcap_freeze_for(&hit);
}

static __always_inline bool ptcap_freeze(void)
{
	return ptcap_traced() && ptcap_freeze_any();
}

static __always_inline void ptcap_pause(void)
{
	ptcap_perform(PTCAP_SLOT_PAUSE);
}

static __always_inline void ptcap_resume(void)
{
	ptcap_perform(PTCAP_SLOT_RESUME);
}

#endif /* __bpf__ */
#endif
