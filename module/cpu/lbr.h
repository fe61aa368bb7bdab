/* SPDX-License-Identifier: GPL-2.0 */
/* Arch LBR as a user-mode call stack. */
#ifndef PTCAP_LBR_H
#define PTCAP_LBR_H

#include <linux/types.h>

#include "uapi/ptcap.h"

/* The alignment of Arch LBR state, as XSAVES would want it */
#define PT_LBR_ALIGN 64

/* Call sites, innermost first, ending at the first zero. The callees follow from them. */
struct pt_lbr_stack {
	u64 from[PTCAP_MAX_FRAMES];
};

bool pt_lbr_supported(void);

/* These sleep. */
int pt_lbr_reserve(void);
void pt_lbr_release(void);

/* These act on this CPU, with interrupts off; all but the first two only while it is live. */
bool pt_lbr_start(const struct pt_lbr_stack *stack);
bool pt_lbr_live(void);
void pt_lbr_keep_enabled(void);
void pt_lbr_read(struct pt_lbr_stack *stack);
void pt_lbr_stop(void);

#endif
