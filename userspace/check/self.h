/* SPDX-License-Identifier: GPL-2.0 */
/* Traces a thread into memory, with the config that 'ptcap record' uses by default. */
#ifndef PTCAP_CHECK_SELF_H
#define PTCAP_CHECK_SELF_H

#include <linux/perf_event.h>

#include "libptcap/libptcap.h"
#include "perfdata/records.h"

/* The first three are as in struct ptcap_options. */
struct self_options {
	pid_t tid;
	unsigned int flags;
	size_t buffer_size;
	uint64_t config1;
	/* An address filter will be set, which changes the default config. */
	bool filtered;
};

/* It starts zeroed. */
struct self_trace {
	struct ptcap_trace *trace;
	unsigned int flags;
	uint64_t config;

	/* This is what was collected. Each gap is an offset into @bytes. */
	struct records bytes;
	size_t *gaps;
	size_t nr_gaps;
	/* The ring had been overwritten, so the first of @bytes is at this position; or 0. */
	uint64_t lapped_to;
	/* This is the position of the end of all that was ever collected. */
	uint64_t head;
};

/* Describes the disabled event that self_open() would open. */
int self_attr(const struct self_options *options, struct perf_event_attr *attr);

/* Close @self on failure too. */
int self_open(struct self_trace *self, const struct self_options *options);
void self_close(struct self_trace *self);

/*
 * Takes what is new in the ring; one that is overwritten must be frozen. It fails at
 * a gap that a healthy machine should not have.
 */
int self_collect(struct self_trace *self);

/* Drops what was collected. */
void self_forget(struct self_trace *self);

#endif
