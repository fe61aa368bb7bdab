/* SPDX-License-Identifier: GPL-2.0 */
/* The records that the kernel would have written for what was there before the capture. */
#ifndef PTCAP_SIDEBAND_EXISTING_H
#define PTCAP_SIDEBAND_EXISTING_H

#include <sys/types.h>

#include "perfdata/records.h"

/* Adds a process's threads and executable mappings, at time 0. Returns whether it had mappings. */
bool existing_add_process(struct records *records, pid_t pid);

/* The two halves of existing_add_process(): the leader with the mappings, and the other threads */
bool existing_add_leader(struct records *records, pid_t pid);
void existing_add_other_threads(struct records *records, pid_t pid);

/* Add a thread that inherits nothing, and its name. */
void existing_add_thread(struct records *records, pid_t pid, pid_t tid, const char *comm,
			 uint64_t time);

/* Add the exit of a whole process, which tasks_apply() knows by PERF_RECORD_MISC_FORK_EXEC. */
void existing_end_process(struct records *records, pid_t pid, uint64_t time);

#endif
