// SPDX-License-Identifier: GPL-2.0
#include "report/outline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "report/standing.h"
#include "util/array.h"

/* A node is left out if it has under a hundredth of all the time. */
#define LEAST_SHARE	100
/*
 * A subtree with under a twentieth of the time loses its rows before the
 * callers of heavier ones do.
 */
#define LIGHT_SHARE	20
/* A node counts as a difference if it has this many times the usual calls or time. */
#define UNUSUAL		4

/* How much a row is worth showing. When there are too many rows, the lowest go first. */
enum worth {
	WORTH_NAMELESS,
	WORTH_INLINED_LIBRARY,
	WORTH_INSIDE_LIBRARY,	/* or inside an interpreter */
	WORTH_LIGHT,
	WORTH_OWN,
	WORTH_TELLING,		/* time divides or ends there, or it names a wait or a difference */
};

struct candidate {
	uint32_t node;
	enum worth worth;
	uint64_t among_equals;
};

struct chooser {
	const struct profile *profile;
	const struct function *timed;
	bool has_scripts;
	bool *shown;		/* by node */
	bool all;
	struct outline outline;
};

static uint64_t weight(const struct tree *tree, uint32_t node)
{
	return tree->nodes[node].own.total_ns;
}

static bool matters(const struct tree *tree, uint64_t time)
{
	return time && time >= weight(tree, TREE_ROOT) / LEAST_SHARE;
}

/* Tells whether nearly all the time of @node goes to one callee. */
static bool passes_time_on(const struct tree *tree, uint32_t node)
{
	for_each_child(child, tree, node)
		if (matters(tree, weight(tree, child)) &&
		    !matters(tree, weight(tree, node) - weight(tree, child)))
			return true;
	return false;
}

static enum worth worth_as_caller(const struct chooser *chooser, const struct node *node)
{
	const struct function *caller = chooser->profile->tree.nodes[node->parent].function;
	enum standing standing = standing_of(node->function, chooser->timed);

	if (!function_is_code(node->function) || !caller || standing == STANDING_SCRIPT)
		return WORTH_TELLING;
	if (standing == STANDING_NAMELESS)
		return WORTH_NAMELESS;
	if (outline_excess(chooser->profile, node))
		return WORTH_TELLING;
	if (standing == STANDING_INLINED_LIBRARY)
		return WORTH_INLINED_LIBRARY;
	if (chooser->has_scripts)
		return WORTH_INSIDE_LIBRARY;
	if (standing == STANDING_OWN)
		return WORTH_OWN;
	/* The function by which a library is entered is the one that its user knows. */
	return standing_of(caller, chooser->timed) == STANDING_LIBRARY ? WORTH_INSIDE_LIBRARY :
									 WORTH_TELLING;
}

/* Of the callers that only pass time on, the inner ones say most about it. */
static struct candidate judge(const struct chooser *chooser, uint32_t index)
{
	const struct tree *tree = &chooser->profile->tree;
	const struct node *node = &tree->nodes[index];
	struct candidate candidate = { index, WORTH_TELLING, weight(tree, index) };

	if (passes_time_on(tree, index))
		candidate.worth = worth_as_caller(chooser, node);
	if (candidate.worth != WORTH_TELLING)
		candidate.among_equals = node->depth;
	if (weight(tree, index) < weight(tree, TREE_ROOT) / LIGHT_SHARE)
		candidate.worth = MIN(candidate.worth, candidate.worth == WORTH_TELLING ?
						       WORTH_LIGHT : WORTH_INSIDE_LIBRARY);
	return candidate;
}

/* Callers have lower numbers than their callees. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->worth != b->worth)
		return ORDER(b->worth, a->worth);
	if (a->among_equals != b->among_equals)
		return ORDER(b->among_equals, a->among_equals);
	return ORDER(a->node, b->node);
}

static void choose(struct chooser *chooser, size_t most)
{
	const struct tree *tree = &chooser->profile->tree;
	struct candidate *candidates = NULL;
	size_t count = 0;

	for (uint32_t node = 1; node < tree->count; node++) {
		if (!matters(tree, weight(tree, node)))
			continue;
		ARRAY_APPEND(candidates, count)->node = node;
		chooser->has_scripts |=
			standing_of(tree->nodes[node].function, chooser->timed) == STANDING_SCRIPT;
	}
	for (size_t i = 0; i < count; i++)
		candidates[i] = judge(chooser, candidates[i].node);
	if (count)
		qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < MIN(count, most); i++)
		chooser->shown[candidates[i].node] = true;
	free(candidates);
}

static void add_rows(struct chooser *chooser, uint32_t parent, struct row row)
{
	const struct tree *tree = &chooser->profile->tree;
	struct candidate *children = NULL;
	size_t count = 0;

	for_each_child(child, tree, parent)
		if (chooser->all ? tree->nodes[child].own.calls : matters(tree, weight(tree, child)))
			*ARRAY_APPEND(children, count) =
				(struct candidate){ child, WORTH_OWN, weight(tree, child) };
	if (count)
		qsort(children, count, sizeof(*children), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		row.node = children[i].node;
		if (!chooser->all && !chooser->shown[row.node]) {
			add_rows(chooser, row.node, (struct row){ 0, row.indent, row.skipped + 1 });
			continue;
		}
		*ARRAY_APPEND(chooser->outline.rows, chooser->outline.count) = row;
		add_rows(chooser, row.node, (struct row){ 0, row.indent + 1, 0 });
	}
	free(children);
}

struct outline outline_tree(const struct profile *profile, size_t most)
{
	struct chooser chooser = { .profile = profile, .all = !most,
				   .timed = profile->tree.nodes[profile->top].function,
				   .shown = xcalloc(profile->tree.count, sizeof(bool)) };

	if (most)
		choose(&chooser, most);
	add_rows(&chooser, TREE_ROOT, (struct row){ 0 });
	free(chooser.shown);
	return chooser.outline;
}

static bool is_more(uint64_t own, uint64_t ordinary, uint64_t nr_ordinary)
{
	return (double)own * nr_ordinary > (double)UNUSUAL * ordinary;
}

/* How often a trace enters inlined code depends on how the compiler has mixed it with its caller's. */
static bool is_called_more(const struct profile *profile, const struct node *node)
{
	if (node->function && node->function->inlined && node->ordinary.calls)
		return false;
	return is_more(node->own.calls, node->ordinary.calls, profile->ordinary.count);
}

/* Nothing is known of what ordinary calls do under a caller that is unknown. */
static bool is_comparable(const struct profile *profile, const struct node *node)
{
	const struct node *nodes = profile->tree.nodes;

	if (node->function->role == ROLE_GAP || node->function->role == ROLE_UNEXPLAINED)
		return false;
	for (const struct node *up = node; up != nodes; up = &nodes[up->parent])
		if (up->function->role == ROLE_UNKNOWN_CALLER ||
		    (up != node && is_called_more(profile, up)))
			return false;
	return true;
}

uint64_t outline_excess(const struct profile *profile, const struct node *node)
{
	uint64_t count = profile->ordinary.count;

	if (!count || !matters(&profile->tree, node->own.total_ns) || !is_comparable(profile, node))
		return 0;
	if (is_called_more(profile, node))
		return node->own.total_ns - MIN(node->ordinary.total_ns / count, node->own.total_ns);
	if (is_more(node->own.self_ns, node->ordinary.self_ns, count))
		return node->own.self_ns - node->ordinary.self_ns / count;
	return 0;
}

size_t outline_differences(const struct profile *profile, uint32_t *nodes, size_t most)
{
	const struct tree *tree = &profile->tree;
	size_t count = 0;

	for (uint32_t node = 1; node < tree->count; node++) {
		uint64_t cost = outline_excess(profile, &tree->nodes[node]);
		size_t at = count;

		if (!matters(tree, cost))
			continue;
		while (at && outline_excess(profile, &tree->nodes[nodes[at - 1]]) < cost)
			at--;
		if (at == most)
			continue;
		count += count < most;
		memmove(nodes + at + 1, nodes + at, (count - 1 - at) * sizeof(*nodes));
		nodes[at] = node;
	}
	return count;
}
