/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the current thread is one of a capture's. */
#ifndef PTCAP_MEMBER_H
#define PTCAP_MEMBER_H

#include "core/cpu.h"

/* This is safe in any context. */
static inline bool pt_capture_traces_current(const struct pt_capture *capture)
{
	return this_cpu_read(pt_cpu.capture) == capture;
}

#endif
