/* SPDX-License-Identifier: GPL-2.0 */
/* The tracking records that a flight recorder keeps, in bounded memory. */
#ifndef PTCAP_SIDEBAND_HISTORY_H
#define PTCAP_SIDEBAND_HISTORY_H

#include "sideband/tasks.h"

#define MAX_TRACKING_LOG (8 << 20)

/* Starts zeroed. */
struct history {
	uint64_t horizon;	/* earlier records are forgotten, so earlier trace is of no use */

	/* private */
	struct tasks before;	/* the state after the records that have left @log */
	struct records log;
	struct records lasting;	/* records that have left @log, and concern no task */
	bool file_is_behind;	/* records have left @log without being written */
};

/* Records at time 0 tell what was there from the start. */
void history_add(struct history *history, const struct records *records);

/* Add to @out what a new file needs. */
void history_describe(struct history *history, struct records *out);

/*
 * Add to @out what the file needs for trace from @since on, and forget the past. A history can
 * feed only one file in this way. @first says that the file has no records yet.
 */
void history_take(struct history *history, bool first, uint64_t since, struct records *out);

/* No trace from before @time will be written, so reduce earlier records to the state they leave. */
void history_forget(struct history *history, uint64_t time);

/* Fill @tasks, which is zeroed, with the state at @time. */
void history_state(struct history *history, uint64_t time, struct tasks *tasks);

void history_free(struct history *history);

#endif
