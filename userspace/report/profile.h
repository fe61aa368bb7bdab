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

#define MAX_WAITS 10

/* One stretch off the CPU, and its node in the tree */
struct long_wait {
	struct call call;
	uint32_t node;
};

struct ordinary {
	uint64_t count;		/* those that the tree has as its baseline */
	uint64_t nr_outliers;	/* far slower than the rest, and left out of the baseline */
	uint64_t nr_twins;	/* left out of every figure */
	uint64_t median_ns, p10_ns, p90_ns;
};

struct profile {
	/* A function that calls itself is one node. Suspended fibers count only in a timed call. */
	struct tree tree;
	uint32_t top;		/* the node of the timed function, or else TREE_ROOT */
	struct ordinary ordinary;
	/*
	 * These are the functions that ran and the labels of other time, with the most self
	 * time first.
	 */
	struct function_total *functions;
	size_t nr_functions;
	/* These parts add up to the tree's root, which for a timed call is what the trigger measured. */
	uint64_t running_ns, role_ns[ROLE_PLAIN];
	struct long_wait waits[MAX_WAITS];	/* longest first */
	size_t nr_waits;
};

/* Free it also on failure. */
int profile_build(struct profile *profile, struct decoder *decoder, const struct focus *focus);

/* Like profile_build(), for what one track did in @span. */
int profile_build_for_track(struct profile *profile, struct decoder *decoder, uint32_t track,
			    struct time_span span);

void profile_free(struct profile *profile);

#endif
