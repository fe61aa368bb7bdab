/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_STACK_H
#define PTCAP_STACK_H

#include "perf/capture.h"

/* The hooks' side, with interrupts off; @saved is the current thread's. */
void pt_stack_switch_out(struct task_struct *prev);
bool pt_stack_on_user_return(struct pt_lbr_stack *saved);
void pt_stack_clear(struct pt_lbr_stack *saved);

/* Copies the current thread's stack, which is empty if @capture keeps none for it. Safe in NMI. */
void pt_stack_of_current(const struct pt_capture *capture, struct pt_lbr_stack *copy);

#endif
