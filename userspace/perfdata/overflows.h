/* SPDX-License-Identifier: GPL-2.0 */
/* Finding hardware overflows, in a stream that is being written and in one that is read back. */
#ifndef PTCAP_PERFDATA_OVERFLOWS_H
#define PTCAP_PERFDATA_OVERFLOWS_H

#include "libptcap/scan.h"
#include "perfdata/gap.h"
#include "perfdata/timing.h"
#include "util/mapping.h"

/* The caller sets the members that are not private, and zeroes the rest. */
struct overflow_finder {
	struct trace_timing timing;
	struct trace_owner owner;
	bool measures;		/* also find their durations, which means reading on to a TSC */
	const struct mapping *file;	/* its pages are released once searched; may be NULL */
	void (*found)(void *context, const struct trace_gap *gap);
	void *context;

	/* private */
	struct pt_scan scan;
	const unsigned char *piece;
	uint64_t piece_start, piece_end;
	uint64_t searched_to, next_tsc;
};

void overflows_feed(struct overflow_finder *finder, const unsigned char *buf, size_t len);

/* The stream has a gap here. Returns the time of the last timing packet before it, or 0. */
uint64_t overflows_break(struct overflow_finder *finder);

#endif
