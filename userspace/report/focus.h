/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a file that a report or a timeline is about. */
#ifndef PTCAP_REPORT_FOCUS_H
#define PTCAP_REPORT_FOCUS_H

#include "report/decode.h"

struct focus {
	const struct trace_snapshot *snapshot;	/* NULL if the file has none */
	size_t number;				/* of the snapshot, from 1 */
	struct time_span span;

	/* It is what the trigger timed, on @track, and not everything. */
	bool timed;
	uint32_t track;
	/* These are the function that was timed, if it was found, and the depth of that call. */
	const struct function *function;
	size_t depth;

	/* private */
	bool stuck;		/* that call had not ended */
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

#endif
