/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the terms of attr.config and attr.config1, and the checks on an event that is opened. */
#ifndef PTCAP_CONFIG_H
#define PTCAP_CONFIG_H

#include <linux/perf_event.h>
#include <asm/msr-index.h>

#include "hw/caps.h"
#include "uapi/ptcap.h"

/*
 * The "pt" term, which is the one bit of attr.config that is not RTIT_CTL's. With it the "branch"
 * term decides BranchEn. Without it BranchEn is always set, as in intel_pt.
 */
#define PT_CONFIG_OBEY_BRANCH BIT_ULL(0)

/* The terms of attr.config: the name in format/, the bits, and whether @caps has them */
#define PT_CONFIG_TERMS(X)							\
	X(pt,		PT_CONFIG_OBEY_BRANCH,	true)				\
	X(cyc,		RTIT_CTL_CYCLEACC,	caps->psb_cyc)			\
	X(pwr_evt,	RTIT_CTL_PWR_EVT_EN,	caps->power_event_trace)	\
	X(fup_on_ptw,	RTIT_CTL_FUP_ON_PTW,	caps->ptwrite)			\
	X(mtc,		RTIT_CTL_MTC_EN,	caps->mtc)			\
	X(tsc,		RTIT_CTL_TSC_EN,	true)				\
	X(noretcomp,	RTIT_CTL_DISRETC,	true)				\
	X(ptw,		RTIT_CTL_PTW_EN,	caps->ptwrite)			\
	X(branch,	RTIT_CTL_BRANCH_EN,	true)				\
	X(mtc_period,	RTIT_CTL_MTC_RANGE,	caps->mtc)			\
	X(cyc_thresh,	RTIT_CTL_CYC_THRESH,	caps->psb_cyc)			\
	X(psb_period,	RTIT_CTL_PSB_FREQ,	caps->psb_cyc)			\
	X(event,	RTIT_CTL_EVENT_EN,	caps->event_trace)		\
	X(notnt,	RTIT_CTL_NOTNT,		caps->tnt_disable)

/* The terms of attr.config1: the name and the bits. pt_config_check() knows what each needs. */
#define PT_CONFIG1_TERMS(X)				\
	X(psb_on_start,	PTCAP_PSB_ON_START)		\
	X(abs_head,	PTCAP_ABS_HEAD)			\
	X(skip_uprobes,	PTCAP_SKIP_UPROBES)		\
	X(lossless,	PTCAP_LOSSLESS)			\
	X(windowed,	PTCAP_WINDOWED)			\
	X(call_stack,	PTCAP_CALL_STACK)		\
	X(hold_ms,	U64_MAX << PTCAP_HOLD_MS_SHIFT)

/* Whether a trace event is of PTCAP_FOLLOW_PMU_NAME, the only trace PMU that is not exclusive */
static inline bool pt_event_follows(const struct perf_event *event)
{
	return !(event->pmu->capabilities & PERF_PMU_CAP_EXCLUSIVE);
}

int pt_config_check(struct perf_event *event);
u64 pt_config_ctl(const struct perf_event_attr *attr);
bool pt_lossless_supported(void);
bool pt_call_stack_supported(void);

#endif
