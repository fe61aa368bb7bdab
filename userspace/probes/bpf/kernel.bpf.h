/* SPDX-License-Identifier: GPL-2.0 */
/* The members of kernel structures that the built-in programs read. libbpf finds their places. */
#ifndef PTCAP_BPF_KERNEL_H
#define PTCAP_BPF_KERNEL_H

#include "ptcap.bpf.h"

#define PF_EXITING 0x4

/*
 * This layout is ABI, and must not be relocated: the compiler may then add an offset
 * to a probe's context in a step of its own, which the verifier of Linux 6.1 refuses.
 */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	unsigned long ip, cs, flags, sp, ss;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
};

struct task_struct {
	unsigned int flags;
	int pid, tgid, exit_code;
	struct task_struct *group_leader;
	struct signal_struct *signal;
	unsigned long sas_ss_sp, sas_ss_size;
};

union __sifields {
	struct {
		void *_addr;
	} _sigfault;
};

struct kernel_siginfo {
	int si_code;
	union __sifields _sifields;
};

struct sigaction {
	void *sa_handler;
};

struct k_sigaction {
	struct sigaction sa;
};

#pragma clang attribute pop

static __always_inline struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}

/* current_process() and current_thread() give the kernel's own IDs, outside any namespace. */
static __always_inline __u32 current_process(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_thread(void)
{
	return bpf_get_current_pid_tgid();
}

/* Tells, at sched_process_exit, whether no other thread of the process is left. */
static __always_inline bool process_has_ended(void)
{
	struct task_struct *task = current_task();

	return !BPF_CORE_READ(task, signal, live.counter);
}

struct address_range {
	__u64 start, size;
};

static __always_inline bool range_holds(const struct address_range *range, __u64 address)
{
	return address - range->start < range->size;
}

/* Returns the stack that the current thread has set aside for signal handlers. */
static __always_inline struct address_range signal_stack(void)
{
	struct task_struct *task = current_task();

	return (struct address_range){ task->sas_ss_sp, task->sas_ss_size };
}

/* Yields 0 if the memory cannot be read. */
static __always_inline __u64 read_user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

#endif
