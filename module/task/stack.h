/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the call stacks of PTCAP_CALL_STACK, which follow their threads in and out of the LBR. */
#ifndef PTCAP_STACK_H
#define PTCAP_STACK_H

#include "core/capture.h"

/* The hooks call these, with interrupts off. @saved is the current thread's. */
void pt_stack_switch_out(struct task_struct *prev);
bool pt_stack_on_user_return(struct pt_lbr_stack *saved);
void pt_stack_clear(struct pt_lbr_stack *saved);

/* Copies the current thread's stack, which is empty if @capture keeps none for it. Safe in NMI. */
void pt_stack_of_current(const struct pt_capture *capture, struct pt_lbr_stack *copy);

/**
 * struct pt_frames - what an event of PTCAP_VERB_THREAD_FRAME has left to tell
 * @ip: where the thread is in user mode; 0 if it is not the capture's
 * @stack: its callers
 * @next: 0 for @ip, or else 1 more than an index into @stack
 * @of_current: each stack is of the thread that reads its first value
 *
 * The event is read on one CPU at a time, with interrupts off.
 */
struct pt_frames {
	u64 ip;
	struct pt_lbr_stack stack;
	unsigned int next;
	bool of_current;
};

/* This sleeps. @tid is in the caller's namespace, or 0. Return: to be freed, or NULL. */
struct pt_frames *pt_frames_open(const struct pt_capture *capture, u64 tid);
u64 pt_frames_next(const struct pt_capture *capture, struct pt_frames *frames);

#endif
