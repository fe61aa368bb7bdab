/* SPDX-License-Identifier: GPL-2.0 */
/* What calls.bpf.c shares with the reader. */
#ifndef PTCAP_BPF_CALLS_H
#define PTCAP_BPF_CALLS_H

#include <linux/types.h>

/* The table holds all calls in progress, and the threads, fibers and goroutines that make them. */
#define MAX_CALL_STATES (256 * 1024)

enum call_purpose { PURPOSE_SLOW, PURPOSE_STUCK, PURPOSE_WINDOW };

/* The settings of one trigger or window */
struct call_settings {
	__u64 duration_ns;
	__u32 purpose;
	/* A call may reach an entry probe again by a jump, which begins no new call. */
	__u32 reenters;
	/*
	 * The programs set this at the first call, so the reader can tell that none was ever
	 * made.
	 */
	__u32 has_begun;
};

enum state_kind {
	STATE_PROCESS,
	STATE_THREAD,
	STATE_CALLER,
	STATE_FIBER,
	STATE_CALL,
	STATE_SPAN,
};

struct state_key {
	/* This is the PID that the kernel knows, outside any namespace. */
	__u32 process;
	__u16 kind;
	__u16 trigger;
	/* A thread's ID, a caller's number, a call's goroutine, or a span's thread or goroutine */
	__u64 owner;
	/* This is the frame of a call or a fiber. */
	__u64 address;
};

/* A call will return to a place that has no probe in its process. */
struct return_request {
	struct state_key call;
	__u64 return_address;
	__u64 time;
	/* PTCAP_VERB_WAIT gave this. It is 0 if the thread is not waiting. */
	__u64 ticket;
	/* These are in the reader's PID namespace. */
	__u32 pid, tid;
	/* The reader answers with the address of the probe in that process, or 0 for none. */
	__u64 probe_address;
};

#endif
