/* SPDX-License-Identifier: GPL-2.0 */
/* Noticing the threads that the kernel takes our events from. */
#ifndef PTCAP_RECORD_DETACH_H
#define PTCAP_RECORD_DETACH_H

#include "record/output.h"

/* Starts zeroed. */
struct detach_finder {
	struct records queue;
	uint64_t settled;		/* the latest time among earlier readings */
	struct trace_gap *execs;	/* those that have mapped nothing yet */
	size_t nr_execs;
};

/*
 * @records is one reading of all the tracking rings. A gap that they tell of
 * reaches @output by the next call.
 */
int detach_finder_add(struct detach_finder *finder, const struct records *records,
		     struct output *output);
void detach_finder_free(struct detach_finder *finder);

#endif
