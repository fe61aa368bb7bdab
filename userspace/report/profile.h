/* SPDX-License-Identifier: GPL-2.0 */
/* Where the time of a focus went, and where that of ordinary calls goes. */
#ifndef PTCAP_REPORT_PROFILE_H
#define PTCAP_REPORT_PROFILE_H

#include "report/focus.h"
#include "report/tree.h"

struct function_total {
	const struct function *function;
	struct tally tally;
};

struct profile {
	/* A function that calls itself is one node. Suspended fibers count only in a timed call. */
	struct tree tree;
	uint32_t top;		/* the node of the timed function, or else TREE_ROOT */
	uint64_t nr_ordinary;
	/*
	 * These are the functions that ran and the labels of other time, with the most self
	 * time first.
	 */
	struct function_total *functions;
	size_t nr_functions;
	uint64_t running_ns, role_ns[ROLE_PLAIN];
};

/* Free it also on failure. */
int profile_build(struct profile *profile, struct call_log *calls, const struct focus *focus);
void profile_free(struct profile *profile);

#endif
