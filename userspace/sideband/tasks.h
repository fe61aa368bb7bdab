/* SPDX-License-Identifier: GPL-2.0 */
/* The processes, threads and mappings that a series of tracking records leaves. */
#ifndef PTCAP_SIDEBAND_TASKS_H
#define PTCAP_SIDEBAND_TASKS_H

#include "perfdata/records.h"

/* Starts zeroed. */
struct tasks {
	struct process *processes;	/* by PID */
	size_t count;
};

/* Takes a fork, an exit, a comm or an MMAP2 record, and ignores any other. */
void tasks_apply(struct tasks *tasks, const struct perf_event_header *record);

/* Add records, all at @time, that lead to the same state from any other. */
void tasks_describe(const struct tasks *tasks, uint64_t time, struct records *records);

/* Likewise for one process. Returns false, and adds nothing, if none of its mappings is known. */
bool tasks_describe_process(const struct tasks *tasks, uint32_t pid, uint64_t time,
			    struct records *records);

/* Valid until @tasks changes; NULL if nothing is mapped there. */
const struct perf_record_mmap2 *tasks_find_map(const struct tasks *tasks, uint32_t pid,
					       uint64_t address);

void tasks_free(struct tasks *tasks);

#endif
