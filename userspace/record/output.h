/* SPDX-License-Identifier: GPL-2.0 */
/* The file that a capture is being written to, or with --switch-output a series of files. */
#ifndef PTCAP_RECORD_OUTPUT_H
#define PTCAP_RECORD_OUTPUT_H

#include "perfdata/stream_writer.h"
#include "record/snapshot.h"

struct output;

struct output_status {
	const char *path;	/* of the last file that was put in place, or NULL */
	bool is_stream;		/* that was a pipe or a device */
	bool reached_max_size;
	uint64_t bytes;		/* of trace, in all files */
};

/* It borrows its arguments. */
struct output *output_new(const struct capture_options *options, struct ledger *ledger,
			  struct binaries *binaries);
void output_free(struct output *output);

/* Check the destination, before anything is started. */
int output_prepare(struct output *output);

/* Find out early whether the kernel's text can be had, if it is needed. */
void output_check_kernel(struct output *output);

/* Begin a file. Close it also on failure. */
int output_open(struct output *output, const struct tracer *tracer);
bool output_is_open(const struct output *output);

/* Returns the stream of the tracer's CPU at @index. */
struct stream_writer *output_stream(const struct output *output, size_t index);

/* Write kernel records other than PERF_RECORD_AUX. Any thread may call these two functions. */
int output_records(struct output *output, const struct records *records);
bool output_is_full(const struct output *output);

/* Write records that may name files, which are then copied. For one thread only. */
int output_tracking(struct output *output, const struct records *records);

/*
 * Write the ledger's new gaps, flush, so that a kill loses nothing that was written, and put the
 * file in place. It lacks no trace from before the time @whole_until, which may be 0.
 */
int output_flush(struct output *output, uint64_t whole_until);

/* Write the ledger's new gaps, and then the description of a snapshot. */
int output_snapshot(struct output *output, const struct snapshot *snapshot);

/*
 * Flush the file, or with --switch-output finish it and only then put it in place. @err is the
 * result of writing the snapshot. With --switch-output a failure, there or here, leaves no file.
 */
int output_end_snapshot(struct output *output, int err);

/* Finish the file if one is open, and close the destination. */
int output_close(struct output *output, uint64_t held_ns);

struct output_status output_status(const struct output *output);

#endif
