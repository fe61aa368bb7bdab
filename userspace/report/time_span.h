/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch of perf's time, in nanoseconds. */
#ifndef PTCAP_REPORT_TIME_SPAN_H
#define PTCAP_REPORT_TIME_SPAN_H

#include <stdint.h>
#include <sys/param.h>

struct time_span {
	uint64_t start, end;
};

#define ALL_TIME ((struct time_span){ 0, UINT64_MAX })

static inline uint64_t span_length(struct time_span span)
{
	return span.end > span.start ? span.end - span.start : 0;
}

/* If they have no time in common, the result has no length. */
static inline struct time_span span_overlap(struct time_span a, struct time_span b)
{
	return (struct time_span){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

#endif
