// SPDX-License-Identifier: GPL-2.0
#include "report/trail.h"

#include <stdlib.h>

#include "report/outline.h"
#include "util/array.h"

/* A cause has at least this many percent of the time that is to be explained. */
#define CAUSE_PERCENT 40

/* The insides of an inlined library function say less than the function by which it was entered. */
static bool is_unusual(const struct profile *profile, const struct node *node)
{
	if (node->ordinary.calls && standing_of(node->function, NULL) == STANDING_INLINED_LIBRARY)
		return false;
	return outline_excess(profile, node);
}

static void add_frames(struct trail *trail, const struct profile *profile, uint32_t index)
{
	const struct node *node = &profile->tree.nodes[index];
	const struct function *function = node->function;

	if (!index)
		return;
	add_frames(trail, profile, node->parent);
	if (trail->count && !trail->kernel && !function_is_absence(function))
		trail->frames[trail->count - 1].spot = node->longest.spot;
	if (function->role == ROLE_KERNEL)
		trail->kernel = function;
	else if (!function_is_code(function) && function->role != ROLE_UNKNOWN_CALLER)
		trail->label = function;
	else
		*ARRAY_APPEND(trail->frames, trail->count) = (struct trail_frame){
			.function = function, .total_ns = node->own.total_ns,
			.standing = standing_of(function, profile->tree.nodes[profile->top].function),
			.unusual = is_unusual(profile, node) };
}

struct trail trail_to_node(const struct profile *profile, uint32_t index)
{
	const struct node *node = &profile->tree.nodes[index];
	struct trail trail = { .longest = node->longest, .calls = node->own.calls,
			       .duration_ns = node->own.total_ns };

	add_frames(&trail, profile, index);
	return trail;
}

struct trail trail_of_backtrace(const struct backtrace *backtrace)
{
	struct trail trail = { 0 };

	for (size_t i = backtrace->count; i--;) {
		const struct stack_entry *entry = &backtrace->entries[i];

		*ARRAY_APPEND(trail.frames, trail.count) = (struct trail_frame){
			entry->function, entry->spot, standing_of(entry->function, NULL), 0, false };
	}
	return trail;
}

void trail_free(struct trail *trail)
{
	free(trail->frames);
}

/* Time that may strike anywhere, and so says nothing of the code in which it does */
static bool is_scattered(const struct function *function)
{
	return function->role == ROLE_PREEMPTED || function->role == ROLE_GAP ||
	       function->role == ROLE_UNEXPLAINED;
}

/* Returns each node's total time beyond the usual, without what is scattered. To be freed. */
static int64_t *weigh_nodes(const struct profile *profile)
{
	const struct tree *tree = &profile->tree;
	int64_t *weights = xcalloc(tree->count, sizeof(*weights));
	int64_t nr_ordinary = MAX(profile->ordinary.count, 1);

	/* Callees have higher numbers than their callers. */
	for (size_t i = tree->count - 1; i; i--) {
		const struct node *node = &tree->nodes[i];

		if (!is_scattered(node->function))
			weights[i] += node->own.self_ns - node->ordinary.self_ns / nr_ordinary;
		weights[node->parent] += weights[i];
	}
	return weights;
}

/* Returns the heaviest node with one of two roles. */
static uint32_t heaviest_with_role(const struct tree *tree, enum role role, enum role other)
{
	uint32_t best = TREE_ROOT;

	for (uint32_t i = 1; i < tree->count; i++) {
		const struct node *node = &tree->nodes[i];

		if ((node->function->role == role || node->function->role == other) &&
		    (!best || node->own.total_ns > tree->nodes[best].own.total_ns))
			best = i;
	}
	return best;
}

static uint32_t descend(const struct profile *profile, const int64_t *weights, int64_t least)
{
	const struct tree *tree = &profile->tree;
	uint32_t node = profile->top;

	for (;;) {
		int64_t own = weights[node];
		uint32_t best = TREE_ROOT;

		for_each_child(child, tree, node) {
			own -= weights[child];
			if (!best || weights[child] > weights[best])
				best = child;
		}
		if (!best || weights[best] < MAX(least, own))
			return node != profile->top || own >= least ? node : TREE_ROOT;
		node = best;
	}
}

uint32_t trail_follow_time(const struct profile *profile)
{
	const struct tree *tree = &profile->tree;
	int64_t preempted = profile->role_ns[ROLE_PREEMPTED];
	int64_t lost = profile->role_ns[ROLE_GAP] + profile->role_ns[ROLE_UNEXPLAINED];
	int64_t *weights = weigh_nodes(profile), placed = MAX(weights[TREE_ROOT], 0);
	int64_t least = MAX((placed + preempted + lost) / 100 * CAUSE_PERCENT, 1);
	uint32_t node = descend(profile, weights, least);
	int64_t found = node ? weights[node] : least - 1;

	free(weights);
	if (preempted > found && preempted >= lost)
		return heaviest_with_role(tree, ROLE_PREEMPTED, ROLE_PREEMPTED);
	return lost > found ? heaviest_with_role(tree, ROLE_GAP, ROLE_UNEXPLAINED) : node;
}

const struct trail_frame *trail_own_frame(const struct trail *trail)
{
	const struct trail_frame *best = NULL;

	for (const struct trail_frame *frame = trail->frames; frame < trail->frames + trail->count;
	     frame++)
		if (frame->standing >= (best ? best->standing : STANDING_OWN))
			best = frame;
	return best;
}

const struct trail_frame *trail_library_frame(const struct trail *trail)
{
	const struct trail_frame *own = trail_own_frame(trail), *inlined = NULL;

	for (size_t i = own ? own + 1 - trail->frames : 0; i < trail->count; i++) {
		if (trail->frames[i].standing == STANDING_LIBRARY)
			return &trail->frames[i];
		if (trail->frames[i].standing == STANDING_INLINED_LIBRARY && !inlined)
			inlined = &trail->frames[i];
	}
	return inlined;
}
