// SPDX-License-Identifier: GPL-2.0
#include "report/slices.h"

#include <stdlib.h>

#include "report/tree.h"
#include "util/array.h"

/* The steps are 1, 2, 5, 10, 20 and so on, in nanoseconds. */
#define NR_STEPS 54

/* A cycle of recursion with more functions than this is not folded. */
#define MAX_CYCLE 32

/* The value of a visit is the depth at which its callees are shown, with these flags. */
#define IS_SHORT	(1U << 31)
#define IS_FOLDED	(1U << 30)
#define DEPTH_OF(value)	((value) & (IS_FOLDED - 1))

struct fitting {
	const struct slicing *slicing;
	size_t slice_cost;
	uint64_t steps[NR_STEPS];
	/* costs[i] is that of the calls that last from steps[i - 1] to below steps[i]. */
	uint64_t costs[NR_STEPS + 1];
};

static bool is_gap(const struct visit *visit)
{
	return visit->function->role == ROLE_GAP;
}

static bool recurs(const struct visit *visit)
{
	const struct visit *caller = visit->caller;

	for (int i = 0; caller && i < MAX_CYCLE; i++, caller = caller->caller)
		if (caller->function == visit->function)
			return true;
	return false;
}

/* Fill in @slice and the visit's value. Returns false if a slice for recursion stands for it. */
static bool place(const struct slicing *slicing, struct visit *visit, struct slice *slice)
{
	uint32_t caller = visit->caller ? visit->caller->value : 0;

	*slice = (struct slice){ visit->call, visit->function, DEPTH_OF(caller), 0 };
	visit->value = slice->depth + 1;
	if (!slicing->recursion || slice->depth < FOLD_DEPTH / 2 || !recurs(visit))
		return true;
	slice->function = slicing->recursion;
	visit->value = caller & IS_FOLDED ? caller : visit->value | IS_FOLDED;
	return !(caller & IS_FOLDED);
}

static void add_cost(struct visit *visit, void *context)
{
	struct fitting *fitting = context;
	size_t step = BISECT(i, NR_STEPS, fitting->steps[i] <= call_duration(&visit->call));
	struct slice slice;

	if (place(fitting->slicing, visit, &slice))
		fitting->costs[step] += fitting->slice_cost + strlen(slice.function->name);
}

int slices_fit(struct slicing *slicing, uint64_t budget, size_t slice_cost)
{
	struct fitting fitting = { .slicing = slicing, .slice_cost = slice_cost, .steps = { 1, 2, 5 } };
	uint64_t cost = 0;
	size_t step;
	int err;

	for (size_t i = 3; i < NR_STEPS; i++)
		fitting.steps[i] = 10 * fitting.steps[i - 3];
	err = call_log_walk(slicing->calls, slicing->span, add_cost, &fitting);
	for (size_t i = 0; i <= NR_STEPS; i++)
		cost += fitting.costs[i];
	slicing->min_ns = 0;
	if (cost <= budget)
		return err;
	/*
	 * Aim at half the budget, since there is about one run of short calls
	 * for each call that is kept.
	 */
	for (step = 0; step + 1 < NR_STEPS && (cost -= fitting.costs[step]) > budget / 2; step++)
		;
	/* A step that is longer than the span would leave nothing. */
	while (step && fitting.steps[step] > span_length(slicing->span) / 2)
		step--;
	slicing->min_ns = fitting.steps[step];
	return err;
}

struct walk {
	struct slicing *slicing;
	void (*visitor)(const struct slice *slice, void *context);
	void *context;
	struct slice *runs;	/* for each track, the short calls that were met last */
};

static void end_run(struct walk *walk, struct slice *run)
{
	if (run->merged && call_duration(&run->call) >= walk->slicing->min_ns)
		walk->visitor(run, walk->context);
	run->merged = 0;
}

static void add_call(struct visit *visit, void *context)
{
	struct walk *walk = context;
	struct slice *run = &walk->runs[visit->call.track], slice;
	uint64_t min_ns = walk->slicing->min_ns;
	bool is_short = call_duration(&visit->call) < min_ns && !is_gap(visit);
	bool placed = place(walk->slicing, visit, &slice);

	visit->value |= is_short ? IS_SHORT : 0;
	*(is_short ? &walk->slicing->nr_hidden : &walk->slicing->nr_shown) += 1;
	if (!placed || (visit->caller && (visit->caller->value & IS_SHORT)))
		return;
	/* A run does not cover time that its caller can be seen to have taken itself. */
	if (!is_short || slice.depth != run->depth || run->call.start - visit->call.end >= min_ns)
		end_run(walk, run);
	if (!is_short) {
		walk->visitor(&slice, walk->context);
		return;
	}
	if (!run->merged++) {
		*run = slice;
		run->merged = 1;
	}
	run->call.start = visit->call.start;
	run->call.flags = 0;
	if (run->function != slice.function)
		run->function = NULL;
}

int slices_walk(struct slicing *slicing, void (*visitor)(const struct slice *slice, void *context),
		void *context)
{
	struct walk walk = { slicing, visitor, context,
			     xcalloc(slicing->calls->nr_tracks, sizeof(*walk.runs)) };
	int err;

	slicing->nr_shown = slicing->nr_hidden = 0;
	err = call_log_walk(slicing->calls, slicing->span, add_call, &walk);
	for (size_t i = 0; i < slicing->calls->nr_tracks; i++)
		end_run(&walk, &walk.runs[i]);
	free(walk.runs);
	return err;
}
