/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sideband that a flight recorder keeps, in bounded memory. Each kind has a
 * horizon, the time before which it is forgotten. Older trace is of no use.
 */
#ifndef PTCAP_CAPTURE_HISTORY_H
#define PTCAP_CAPTURE_HISTORY_H

#include "capture/tasks.h"

#define MAX_TRACKING_LOG (8 << 20)

/* Tracking records. Starts zeroed. */
struct history {
	uint64_t horizon;

	/* private */
	struct tasks before;	/* what the records that have left the log led to */
	struct records log;
	struct records lasting;	/* those of them that concern no task */
	bool file_is_behind;	/* some left it without being written */
};

/* Records at time 0 tell what was there from the start. */
void history_add(struct history *history, const struct records *records);

/* Add to @out what a new file needs. */
void history_describe(struct history *history, struct records *out);

/*
 * Add to @out what the file needs for trace from @since on, and forget the past.
 * For one file only; with @first it has nothing yet.
 */
void history_take(struct history *history, bool first, uint64_t since, struct records *out);

/* Fill @tasks, which is zeroed, with the state at @time. */
void history_state(struct history *history, uint64_t time, struct tasks *tasks);

void history_free(struct history *history);

/* The switches on one CPU. Starts zeroed, but for @limit. */
struct switch_log {
	size_t limit;
	uint64_t horizon;
	size_t written;		/* the length of the log when it was last taken */
	struct records log;
};

void switch_log_add(struct switch_log *switches, const struct perf_event_header *record);

/* Add to @out what is not written yet of the records that trace from @since on needs. */
void switch_log_take(struct switch_log *switches, uint64_t since, struct records *out);

/* Whether @tid may have run on the CPU between the two times */
bool switch_log_ran(const struct switch_log *switches, uint32_t tid, uint64_t from, uint64_t to);

#endif
