/* SPDX-License-Identifier: GPL-2.0 */
/* The file that a capture is being written to. With --switch-output, one after the other. */
#ifndef PTCAP_RECORD_OUTPUT_H
#define PTCAP_RECORD_OUTPUT_H

#include "perfdata/ledger.h"
#include "perfdata/stream_writer.h"
#include "perfdata/trace_path.h"
#include "record/events/tracer.h"
#include "record/snapshot.h"
#include "sideband/binaries.h"

/* Starts zeroed, but for the first three, and takes over the second and third. */
struct output {
	const struct tracer *tracer;
	struct cache *cache;		/* or NULL */
	struct binaries *binaries;

	struct ledger *ledger;
	struct outfile file;
	struct perf_writer *writer;	/* NULL unless a file is open */
	struct stream_writer *streams;		/* one for each traced rings */
	struct trace_totals totals;	/* of all files */
	_Atomic bool reached_max_size;
	char *last_path;		/* of the last file that was put in place */
	bool streamed;			/* that was a pipe or a device */

	/* private */
	struct records build_ids;
	bool with_kcore;
	struct trace_totals earlier;	/* the counts before this file */
};

/* Find out early whether the kernel's text can be had, if it is needed. */
void output_check_kernel(struct output *output);

/* Begin a file at the destination, which is prepared. Close it also on failure. */
int output_open(struct output *output);

/* Flush it, so that a kill loses nothing that was written, and put it in place. */
int output_commit(struct output *output);

/* Write kernel records other than PERF_RECORD_AUX. Any thread may call this. */
int output_records(struct output *output, const struct records *records);

/* The same for records that may name files, which are then copied. For one thread only. */
int output_tracking(struct output *output, const struct records *records);

/* Note a gap that cuts no CPU's trace. For the thread that calls output_tracking(). */
int output_gap(struct output *output, const struct trace_gap *gap);

/* A flight recorder's gaps wait until it calls this, with a file open. */
int output_waiting_gaps(struct output *output);

int output_snapshot(struct output *output, const struct snapshot *snapshot);

/* Finish the file if one is open, and close the destination. */
int output_close(struct output *output, uint64_t held_ns);

/*
 * For --switch-output: finish the file, and only then put it in place. After a failure,
 * which @err may report already, it is as if the file had never been begun.
 */
int output_end_file(struct output *output, int err);

void output_free(struct output *output);

#endif
