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
	 * A thread's call is one stretch. A fiber's that cannot be told from its twins has one at
	 * each end.
	 */
	struct stretch stretches[2];
	size_t nr_stretches;

	/* private */
	uint64_t threshold_ns, decoded_from;
};

/*
 * Decode what is needed for the snapshot with that @number, or with 0 for the last. With @all,
 * that is all of its trace, or with 0 all of the file's.
 */
int focus_decode(struct focus *focus, struct decoder *decoder, size_t number, bool all);

/* Decode further back, until a few ordinary calls are found or that takes too long. */
int focus_find_ordinary(struct focus *focus, struct decoder *decoder);

/* Returns the span, together with what --after has kept of the time that follows it. */
struct time_span focus_with_aftermath(const struct focus *focus);

/* Tells whether this is a whole call of the same function, which the trigger let pass. */
bool focus_is_ordinary(const struct focus *focus, const struct visit *visit);

/* Tells whether it would be, but that it may have been mixed up with a twin. */
bool focus_is_twin(const struct focus *focus, const struct visit *visit);

#endif
