// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU may lose trace, by an overflow or a late PMI, provided that it says so and that most of
 * the trace is there.
 */
#include "check/trial.h"

#include <errno.h>
#include <stdlib.h>

#include "check/cores.h"
#include "util/error.h"
#include "util/numbers.h"

void trial_list_steps(struct trial *trial)
{
	for (; trial->first_step < trial->next_step; trial->first_step++) {
		uint8_t leaf = workload_leaf_of(trial->first_step);

		if (decode_finds(&trial->decoding, leaf))
			calls_add(&trial->ran, leaf);
	}
}

void trial_run(struct trial *trial, uint32_t steps)
{
	workload_run(trial->next_step, steps);
	trial->next_step += steps;
}

/* The trace is decoded piece by piece, since the end of one may be cut off by a gap. */
static int decode_pieces(struct trial *trial, struct calls *seen)
{
	const struct self_trace *self = &trial->self;
	size_t from = 0;
	int err = 0;

	if (self->lapped_to)
		calls_add(seen, CALLS_GAP);
	for (size_t i = 0; i <= self->nr_gaps && !err; i++) {
		size_t to = i < self->nr_gaps ? self->gaps[i] : self->bytes.len;

		if (to > from)
			err = decode_calls(&trial->decoding, self->bytes.buf + from, to - from, seen);
		if (i < self->nr_gaps)
			calls_add(seen, CALLS_GAP);
		from = to;
	}
	return err;
}

int trial_verify(struct trial *trial, unsigned int share)
{
	struct selftest_totals *totals = &trial->result->totals;
	struct self_trace *self = &trial->self;
	struct calls seen = { 0 };
	int err = self_collect(self);
	size_t decoded;

	trial_list_steps(trial);
	trial->decoding.overflows = 0;
	trial->decoding.skipped = false;
	err = err ?: decode_pieces(trial, &seen) ?: calls_compare(&trial->ran, &seen);
	decoded = calls_without_gaps(&seen);
	if (!err && !trial->decoding.skipped && decoded < trial->ran.count / share)
		err = fail(ENODATA, "the trace has only %zu of %zu calls", decoded, trial->ran.count);

	totals->calls += trial->ran.count;
	totals->decoded += decoded;
	totals->bytes += self->bytes.len;
	totals->gaps += self->nr_gaps;
	totals->overflows += trial->decoding.overflows;
	trial->lapped_to = self->lapped_to;
	trial->ran.count = 0;
	/* The stage may yet fail, and its report would need this trace. */
	trial->result->trace.len = 0;
	records_put(&trial->result->trace, self->bytes.buf, self->bytes.len);
	self_forget(self);
	free(seen.items);
	return err;
}

int trial_visit_cpus(struct trial *trial, const struct number_set *cpus, bool collect)
{
	int err = 0;

	for (size_t i = 0; i < cpus->count && !err; i++) {
		if (!cores_move_to(cpus->items[i]))
			continue;
		trial_run(trial, BATCH_STEPS);
		err = collect ? self_collect(&trial->self) : 0;
	}
	cores_move_to(trial->cpu);
	return err;
}
