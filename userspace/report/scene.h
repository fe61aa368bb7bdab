/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of one run of the decoder before its first event. */
#ifndef PTCAP_REPORT_SCENE_H
#define PTCAP_REPORT_SCENE_H

#include "report/schedule.h"

/* What the trigger measured */
struct timed_call {
	int32_t pid, tid;	/* of the thread in which it ended; 0 if nothing was timed */
	struct time_span span;
	bool ended;
	const char *name;	/* of the function, as the user typed it; NULL for a span */
};

struct scene {
	/* A branch is at most this much later than its time says; 0 if nothing bounds that. */
	uint64_t resolution_ns;
	uint64_t since;		/* perf holds back the branches that come before */
	uint64_t trace_start;	/* the time of the file's first PSB */
	const struct schedule *schedule;
	struct timed_call timed;
	/* The spots are credited with the time in this span: the timed call's, or every thread's. */
	struct time_span credited;
};

#endif
