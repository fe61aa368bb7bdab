/* SPDX-License-Identifier: GPL-2.0 */
/* From the TSC to perf's clock. */
#ifndef PTCAP_PERFDATA_TIMING_H
#define PTCAP_PERFDATA_TIMING_H

#include "libptcap/packet.h"
#include "perfdata/format.h"

/* Zeroed, it makes every time unknown. */
struct trace_timing {
	uint64_t pt_info[PT_INFO_FIXED_COUNT];
	uint64_t config;	/* of the trace's attr */
	uint64_t reference;	/* a nearby TSC, for the top byte that TSC packets lack */
};

/* <linux/perf_event.h> gives this formula, under time_zero. */
static inline uint64_t ticks_to_ns(const uint64_t *pt_info, uint64_t ticks)
{
	return (unsigned __int128)ticks * pt_info[PT_INFO_TIME_MULT] >>
	       pt_info[PT_INFO_TIME_SHIFT] % 64;
}

/* Returns 0 if the time cannot be known. */
static inline uint64_t timing_time_of(const struct trace_timing *timing, uint64_t tsc)
{
	uint64_t whole = timing->reference + pt_tsc_distance(timing->reference, tsc);

	if (!tsc || !timing->pt_info[PT_INFO_CAP_USER_TIME_ZERO])
		return 0;
	return timing->pt_info[PT_INFO_TIME_ZERO] + ticks_to_ns(timing->pt_info, whole);
}

#endif
