/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a file that a report or a timeline is about. */
#ifndef PTCAP_REPORT_FOCUS_H
#define PTCAP_REPORT_FOCUS_H

#include "report/decode.h"

/* A part of the timed call that is known to be on one track */
struct stretch {
	uint32_t track;
	struct time_span span;
	size_t depth;		/* of the call that the trigger's clock started in, or 0 */
};

struct focus {
	const struct trace_snapshot *snapshot;	/* NULL if the file has none */
	size_t number;				/* of the snapshot, from 1 */
	struct time_span span;

	/* The span is exactly what the trigger timed, and not everything. */
	bool timed;
	const struct function *function;	/* the one that was timed, if it was found */
	/*
	 * A thread's call is one stretch. A fiber's call that cannot be told from its twins has
	 * two: one from its start, and one up to its end.
	 */
	struct stretch stretches[2];
	size_t nr_stretches;

	/* private */
	uint64_t threshold_ns, decoded_from;
};

/*
 * Decode what is needed for snapshot @number, or for the last one if @number is 0. With @all,
 * decode that snapshot's whole trace, or the whole file if @number is 0.
 */
int focus_decode(struct focus *focus, struct decoder *decoder, size_t number, bool all);

/* Decode further back, until a few ordinary calls are found or that takes too long. */
int focus_find_ordinary(struct focus *focus, struct decoder *decoder);

/* Returns the span, together with what --after has kept of the time that follows it. */
struct time_span focus_with_aftermath(const struct focus *focus);

/*
 * Tells whether @visit is an ordinary call: a whole call of the timed function,
 * which the trigger let pass.
 */
bool focus_is_ordinary(const struct focus *focus, const struct visit *visit);

/* Tells whether @visit would be an ordinary call, except that it may be mixed up with a twin. */
bool focus_is_twin(const struct focus *focus, const struct visit *visit);

#endif
