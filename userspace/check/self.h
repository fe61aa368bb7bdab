/* SPDX-License-Identifier: GPL-2.0 */
/* Traces the calling thread into memory, with the event that 'ptcap record' uses by default. */
#ifndef PTCAP_CHECK_SELF_H
#define PTCAP_CHECK_SELF_H

#include "capture/ring.h"

/* Starts zeroed, but for ring.aux_size and ring.overwrite. */
struct self_trace {
	struct ring ring;

	/* What was collected. @bytes begins at position @start, and each gap is a position. */
	struct records bytes;
	uint64_t start;
	uint64_t *gaps;
	size_t nr_gaps;
};

/* A disabled event in user mode, with these options in config1. */
int self_attr(uint64_t options, struct perf_event_attr *attr);

/* The event is disabled at first. Close @self on failure too. */
int self_open(struct self_trace *self);
void self_close(struct self_trace *self);

/*
 * Take what is new in the ring; one that is overwritten must be frozen. A gap
 * for any other cause than a full buffer is a failure.
 */
int self_collect(struct self_trace *self);

/* Drop what was collected. */
void self_forget(struct self_trace *self);

#endif
