/* SPDX-License-Identifier: GPL-2.0 */
/* The context switches that a flight recorder keeps of one CPU, in bounded memory. */
#ifndef PTCAP_SIDEBAND_SWITCHES_H
#define PTCAP_SIDEBAND_SWITCHES_H

#include "perfdata/records.h"

/* Starts zeroed, but for @limit. */
struct switch_log {
	size_t limit;
	uint64_t horizon;	/* earlier ones are forgotten */
	size_t written;		/* the length of the log when it was last taken */
	struct records log;
};

/* Keep only what is needed from @time on. */
void switch_log_forget(struct switch_log *switches, uint64_t time);

void switch_log_add(struct switch_log *switches, const struct perf_event_header *record);

/* Add to @out what is not written yet of the records that trace from @since on needs. */
void switch_log_take(struct switch_log *switches, uint64_t since, struct records *out);

/* Returns the time from @gap to the next switch-in on its CPU among @records from @offset on, or 0. */
uint64_t time_to_switch_in(const struct records *records, size_t offset,
			   const struct trace_gap *gap);

#define ANY_THREAD UINT32_MAX

/* Tells whether @tid may have run on the CPU between the two times. */
bool switch_log_ran(const struct switch_log *switches, uint32_t tid, uint64_t from, uint64_t to);

#endif
