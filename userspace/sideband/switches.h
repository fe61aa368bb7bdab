/* SPDX-License-Identifier: GPL-2.0 */
/* The context switches that a flight recorder keeps of one CPU, in bounded memory. */
#ifndef PTCAP_SIDEBAND_SWITCHES_H
#define PTCAP_SIDEBAND_SWITCHES_H

#include "perfdata/records.h"

#define ANY_THREAD UINT32_MAX

/* A thread's time on a CPU. With ANY_THREAD it is not known which ran, or whether any did. */
struct turn {
	uint64_t from, until;	/* UINT64_MAX if it has not ended */
	uint32_t tid;
};

/* The turns of one CPU, in order and not overlapping. Their owner frees @list. */
struct turns {
	struct turn *list;
	size_t count;
};

struct switch_log;

/* It keeps at most @limit bytes of records. */
struct switch_log *switch_log_new(size_t limit);
void switch_log_free(struct switch_log *log);

/* It takes switches, PERF_RECORD_ITRACE_START and PERF_RECORD_LOST, in the order of time. */
void switch_log_add(struct switch_log *log, const struct perf_event_header *record);

/* Takes a PERF_RECORD_EXIT. An exiting thread loses its events, so no switch ends its last turn. */
void switch_log_add_exit(struct switch_log *log, const struct perf_event_header *record);

/* Keep only what is needed from @time on. */
void switch_log_forget(struct switch_log *log, uint64_t time);

/* The source of the switches has dropped some from before @time. */
void switch_log_distrust(struct switch_log *log, uint64_t time);

/* Returns the time before which switches are missing. */
uint64_t switch_log_horizon(const struct switch_log *log);

/*
 * Add to @out the switches that trace from @since on needs. Unless the file @is_new, those that
 * an earlier call has added are left out.
 */
void switch_log_take(struct switch_log *log, uint64_t since, bool is_new, struct records *out);

/*
 * Returns who ran when. The CPU is known to have written trace at @traced_at, which shows a
 * thread that was running already when it joined the target, and so has had no switch.
 */
struct turns switch_log_turns(const struct switch_log *log, uint64_t traced_at);

/* Returns the first turn between the two times that may be @tid's, or NULL. */
const struct turn *turns_find(const struct turns *turns, uint32_t tid, uint64_t from, uint64_t until);

/* Returns the time from @gap to the next switch-in on its CPU among @records from @offset on, or 0. */
uint64_t time_to_switch_in(const struct records *records, size_t offset,
			   const struct trace_gap *gap);

#endif
