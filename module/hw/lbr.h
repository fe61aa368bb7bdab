/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the Arch LBR's MSRs, and runs it as a call stack (SDM vol. 3, "Last Branch Records"). */
#ifndef PTCAP_LBR_H
#define PTCAP_LBR_H

#include <linux/types.h>

#include "uapi/ptcap.h"

/* XSAVES would want Arch LBR state aligned to this. */
#define PT_LBR_ALIGN 64

/*
 * The addresses of call instructions, innermost first, up to the first zero. The calls' targets
 * are not kept, since each call site lies in the callee of the next.
 */
struct pt_lbr_stack {
	u64 from[PTCAP_MAX_FRAMES];
};

bool pt_lbr_supported(void);

/* host/lbr_claim.c calls these on each CPU. pt_lbr_give_back() needs interrupts off. */
bool pt_lbr_in_use(void);
void pt_lbr_take(void);
void pt_lbr_give_back(void);

/*
 * These act on this CPU, with interrupts off. The LBR is live from pt_lbr_start() to
 * pt_lbr_stop(), and only then may it be kept enabled, read or stopped.
 */
bool pt_lbr_start(const struct pt_lbr_stack *stack);
bool pt_lbr_live(void);
void pt_lbr_keep_enabled(void);
void pt_lbr_read(struct pt_lbr_stack *stack);
void pt_lbr_stop(void);

#endif
