/* SPDX-License-Identifier: GPL-2.0 */
/* Every access to the RTIT MSRs. All of these act on this CPU, with interrupts off. */
#ifndef PTCAP_RTIT_H
#define PTCAP_RTIT_H

#include "cpu/context.h"

/* The MSRs that intel_pt caches, and so must find as it left them */
struct pt_rtit_state {
	u64 output_base;
	u64 output_mask;
	struct pt_filters filters;
};

int pt_rtit_take(struct pt *pt, struct pt_rtit_state *saved);
void pt_rtit_reload(struct pt *pt);
void pt_rtit_give_back(struct pt *pt, const struct pt_rtit_state *saved);

int pt_config_start(struct pt *pt, const struct pt_event *config, bool psb);
int pt_config_stop(struct pt *pt);
void pt_rtit_force_off(void);

int pt_read_offset(struct pt *pt);
bool pt_rtit_halted(void);
u64 pt_rtit_take_status(void);

#endif
