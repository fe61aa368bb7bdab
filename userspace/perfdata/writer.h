/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a perf.data file that many threads append to, and that is valid at any time. */
#ifndef PTCAP_PERFDATA_WRITER_H
#define PTCAP_PERFDATA_WRITER_H

#include <sys/uio.h>

#include "perfdata/features.h"

struct perf_writer;

/*
 * Write all that precedes the data. @fd stays the caller's. @build_ids holds
 * struct perf_record_build_id. *@writer is set also on failure.
 */
int perf_writer_open(struct perf_writer **writer, int fd, const char *name,
		     const struct file_description *description, const struct records *build_ids);

/* Append whole records. Threads do not wait for one another, except on a pipe. */
int perf_writer_append(struct perf_writer *writer, const struct iovec *parts, int count);

/*
 * Append sideband records. If the disk is full they are kept, and perf_writer_close() writes them
 * in place of the last trace.
 */
int perf_writer_put(struct perf_writer *writer, const struct records *records);

uint64_t perf_writer_size(struct perf_writer *writer);

/*
 * Make the header cover what has been appended so far. The caller vouches that this has everything
 * up to the time @whole_until, or passes 0. Only one thread may call it.
 */
int perf_writer_flush(struct perf_writer *writer, uint64_t whole_until);

/*
 * Finish the file with all its build IDs, and free @writer. After an error, here
 * or before, the file ends with the last records that fit.
 */
int perf_writer_close(struct perf_writer *writer, const struct records *build_ids);

#endif
