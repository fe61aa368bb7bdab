/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTCAP_CONFIG_H
#define PTCAP_CONFIG_H

#include <linux/perf_event.h>

/*
 * The terms in format/, with their bits. Those of attr.config are where
 * RTIT_CTL has them, but for "pt", which means that "branch" is to be obeyed.
 */
#define PT_CONFIG_TERMS(X)		\
	X(pt,		0, 0)		\
	X(cyc,		1, 1)		\
	X(pwr_evt,	4, 4)		\
	X(fup_on_ptw,	5, 5)		\
	X(mtc,		9, 9)		\
	X(tsc,		10, 10)		\
	X(noretcomp,	11, 11)		\
	X(ptw,		12, 12)		\
	X(branch,	13, 13)		\
	X(mtc_period,	14, 17)		\
	X(cyc_thresh,	19, 22)		\
	X(psb_period,	24, 27)		\
	X(event,	31, 31)		\
	X(notnt,	55, 55)

#define PT_CONFIG1_TERMS(X)		\
	X(psb_on_start,	0, 0)		\
	X(abs_head,	1, 1)		\
	X(skip_uprobes,	2, 2)		\
	X(lossless,	3, 3)		\
	X(windowed,	4, 4)		\
	X(call_stack,	5, 5)		\
	X(hold_ms,	32, 63)

int pt_config_check(struct perf_event *event);
u64 pt_config_ctl(const struct perf_event_attr *attr);
bool pt_lossless_supported(void);

#endif
