/* SPDX-License-Identifier: GPL-2.0 */
/* A ring in which the module logs the switches of one CPU, or the news of a capture. */
#ifndef PTCAP_RECORD_EVENTS_LOG_H
#define PTCAP_RECORD_EVENTS_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/ptcap_follow.h"

struct module_log;

/* @cpu may be PTCAP_LOG_NEWS. The capture must have a following event. Free *@log also on failure. */
int module_log_open(struct module_log **log, int cpu, size_t size, bool overwrite);
void module_log_free(struct module_log *log);

/* Becomes readable when the log should be read. It is -1 for a log that overwrites. */
int module_log_fd(const struct module_log *log);

/* Make the descriptor unreadable again. Call it before reading. */
void module_log_take_wakeup(struct module_log *log);

bool module_log_is_empty(const struct module_log *log);

/* Returns the time of the newest entry, whether it has been read or not; 0 if there is none. */
uint64_t module_log_last_time(const struct module_log *log);

/* The entries that are new since the last reading */
struct log_entries {
	struct ptcap_log_entry *list;	/* to be freed */
	size_t count;
	bool lapped;			/* some before these have been overwritten */
};

struct log_entries module_log_read(struct module_log *log);

#endif
