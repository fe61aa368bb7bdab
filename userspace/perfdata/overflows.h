/* SPDX-License-Identifier: GPL-2.0 */
/* Finding hardware overflows, in a stream that is being written and in one that is read back. */
#ifndef PTCAP_PERFDATA_OVERFLOWS_H
#define PTCAP_PERFDATA_OVERFLOWS_H

#include "libptcap/scan.h"
#include "perfdata/gap.h"

/* What turns timing packets into perf's time. Zeroed, it makes every time unknown. */
struct trace_timing {
	uint64_t pt_info[PT_INFO_FIXED_COUNT];
	uint64_t config;	/* of the trace's attr */
	uint64_t reference;	/* a TSC of the same era, for the top byte that packets lack */
};

/* In perf's clock; 0 if it cannot be known. */
uint64_t timing_time_of(const struct trace_timing *timing, uint64_t tsc);

/* Starts zeroed, but for the first five. */
struct overflow_finder {
	struct trace_timing timing;
	struct trace_owner owner;
	bool measures;		/* also find their durations, which means reading on to a TSC */
	void (*found)(void *context, const struct trace_gap *gap);
	void *context;

	/* private */
	struct pt_scan scan;
	const unsigned char *piece;
	uint64_t piece_start, piece_end;
	uint64_t searched_to, next_tsc;
};

void overflows_feed(struct overflow_finder *finder, const unsigned char *buf, size_t len);

/* The stream has a gap here. Returns the last time that it told before, or 0. */
uint64_t overflows_break(struct overflow_finder *finder);

#endif
