/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls of a trace. They are kept in a temporary file, so that memory does not grow with
 * their number. A call is added when it ends: by then its callees have been added, and even
 * a caller that is older than the trace is known. Read backwards, the file therefore has
 * each call before its callees.
 */
#ifndef PTCAP_REPORT_CALL_LOG_H
#define PTCAP_REPORT_CALL_LOG_H

#include <stdio.h>

#include "report/event.h"
#include "report/spots.h"

/* A track is one stack on which calls nest: a thread's own, or that of a fiber or goroutine. */
struct call_track {
	int32_t pid, tid;	/* for a fiber, of the thread that first ran it */
	uint32_t fiber;		/* counts from 1; 0 for a thread's own */
	char comm[COMM_LEN];
};

#define CALL_NO_START	(1U << 0)	/* it began earlier than is shown */
#define CALL_NO_END	(1U << 1)
/*
 * The call's fiber was suspended at a place where other fibers, its twins, may have waited too. The
 * trace cannot tell twins apart, so the call's start or end may be a twin's.
 */
#define CALL_TWINS	(1U << 2)
#define CALL_INEXACT	(CALL_NO_START | CALL_NO_END | CALL_TWINS)
#define CALL_TIMED	(1U << 3)	/* it was in a probe when the trigger's clock started */

/* Calls of one track nest, and none is empty. */
struct call {
	uint64_t start, end;
	uint32_t function;
	union {
		uint32_t spot;	/* where in its caller it was made */
		uint32_t wait;	/* for time off the CPU, the ID that schedule_wait() takes */
	};
	uint32_t track, flags;
};

/* Starts zeroed. */
struct call_log {
	struct functions functions;
	struct spots spots;
	struct call_track *tracks;
	size_t nr_tracks;
	uint64_t count;
	struct time_span span;	/* from the first start to the last end */

	/* private */
	FILE *file;
	char *buffer;
};

/* A walk hands this over for each call that it meets. */
struct visit {
	struct call call;	/* cut to the span of the walk */
	const struct function *function;
	size_t depth;
	/* The visitor may leave a @value, which it finds again in each callee's @caller. */
	uint32_t value;
	struct visit *caller;	/* NULL at depth 0 */
};

int call_log_open(struct call_log *calls);
void call_log_add(struct call_log *calls, struct call call);

/* Visit the calls that reach into @span: callers before callees, and later calls first. */
int call_log_walk(struct call_log *calls, struct time_span span,
	       void (*visitor)(struct visit *visit, void *context), void *context);

void call_log_free(struct call_log *calls);

static inline uint64_t call_duration(const struct call *call)
{
	return call->end - call->start;
}

#endif
