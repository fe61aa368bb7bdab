/* SPDX-License-Identifier: GPL-2.0 */
/* Traces the calling thread into memory, with the config that 'ptcap record' uses by default. */
#ifndef PTCAP_CHECK_SELF_H
#define PTCAP_CHECK_SELF_H

#include <linux/perf_event.h>

#include "libptcap/libptcap.h"
#include "perfdata/records.h"

/* It starts zeroed. */
struct self_trace {
	struct ptcap_trace *trace;

	/* This is what was collected. Each gap is an offset into @bytes. */
	struct records bytes;
	size_t *gaps;
	size_t nr_gaps;
	/* The ring had been overwritten, so the first of @bytes is at this position; or 0. */
	uint64_t lapped_to;
};

/* Describes a disabled event in user mode, with these options in config1. */
int self_attr(uint64_t options, struct perf_event_attr *attr);

/* @flags are those of struct ptcap_options. Close @self on failure too. */
int self_open(struct self_trace *self, size_t buffer_size, unsigned int flags);
void self_close(struct self_trace *self);

/*
 * Takes what is new in the ring; one that is overwritten must be frozen. It fails at
 * a gap that a healthy machine should not have.
 */
int self_collect(struct self_trace *self);

/* Drops what was collected. */
void self_forget(struct self_trace *self);

#endif
