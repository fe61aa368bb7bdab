/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a timeline shows: the calls that are long enough to see, and runs of short
 * calls merged into one slice.
 */
#ifndef PTCAP_REPORT_SLICES_H
#define PTCAP_REPORT_SLICES_H

#include "report/call_log.h"

struct slice {
	struct call call;
	const struct function *function;	/* NULL for a run of several functions' calls */
	size_t depth;
	uint64_t merged;			/* the calls of a run; 0 for one call */
};

struct slicing {
	struct call_log *calls;
	struct time_span span;
	uint64_t min_ns;
	const struct function *recursion;	/* if set, deep recursion is folded into this label */
	uint64_t nr_shown, nr_hidden;	/* the calls that the last walk met */
};

/*
 * Set @min_ns to a round duration that keeps the output near @budget, or to 0 if all fits.
 * A slice costs @slice_cost, and the length of its name.
 */
int slices_fit(struct slicing *slicing, uint64_t budget, size_t slice_cost);

/* Callers come before their callees. Gaps are never merged. */
int slices_walk(struct slicing *slicing, void (*visitor)(const struct slice *slice, void *context),
		void *context);

#endif
