/* SPDX-License-Identifier: GPL-2.0 */
/* The model's side of labctl. */
#ifndef MODEL_CONTROL_H
#define MODEL_CONTROL_H

#include "base.h"
#include "mailbox.h"

/* @ip is the address of the CPUID instruction. */
void control_serve(struct cpu *cpu, u64 mailbox_address, u64 ip);

#endif
