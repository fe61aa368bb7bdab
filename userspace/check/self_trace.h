/* SPDX-License-Identifier: GPL-2.0 */
/* Traces a thread into memory, with the config that 'ptcap record' uses by default. */
#ifndef PTCAP_CHECK_SELF_TRACE_H
#define PTCAP_CHECK_SELF_TRACE_H

#include <linux/perf_event.h>

#include "libptcap/libptcap.h"
#include "perfdata/records.h"

/* @tid, @flags and @buffer_size are as in struct ptcap_options. */
struct self_options {
	pid_t tid;
	unsigned int flags;
	size_t buffer_size;
	uint64_t config1;
	/* An address filter will be set, which changes the default config. */
	bool filtered;
};

/* An open trace, and what has been collected from it. Start with it zeroed. */
struct self_trace {
	struct ptcap_trace *trace;
	unsigned int flags;
	uint64_t config;

	/* The collected trace. Each of @gaps is an offset into @bytes. */
	struct records bytes;
	size_t *gaps;
	size_t nr_gaps;
	/* If the ring had been overwritten, the position of the first of @bytes; or else 0. */
	uint64_t lapped_to;
	/* The position up to which trace has ever been collected */
	uint64_t head;
};

/* Describes the disabled event that self_open() would open. */
int self_attr(const struct self_options *options, struct perf_event_attr *attr);

/* Close @self on failure too. */
int self_open(struct self_trace *self, const struct self_options *options);
void self_close(struct self_trace *self);

/*
 * Takes what is new in the ring. A ring in overwrite mode must be frozen first. Fails at a gap
 * that a healthy machine should not have.
 */
int self_collect(struct self_trace *self);

/* Drops what was collected. */
void self_forget(struct self_trace *self);

#endif
