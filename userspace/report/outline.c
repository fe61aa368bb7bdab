// SPDX-License-Identifier: GPL-2.0
#include "report/outline.h"

#include <sys/param.h>

#include "util/array.h"

/* A node is left out if it has under a hundredth of all the time. */
#define LEAST_SHARE	100
/* A longer chain of callers that only pass time on is shown by its ends. */
#define MAX_CHAIN	8
#define CHAIN_END	2
/* So many times what is usual is a difference. */
#define UNUSUAL		4

static uint64_t weight(const struct tree *tree, uint32_t node)
{
	return tree->nodes[node].own.total_ns;
}

static bool matters(const struct tree *tree, uint64_t time)
{
	return time && time >= weight(tree, TREE_ROOT) / LEAST_SHARE;
}

/* Returns its one callee that matters, if nothing else in it does. */
static uint32_t only_callee(const struct tree *tree, uint32_t node)
{
	for_each_child(child, tree, node)
		if (matters(tree, weight(tree, child)) &&
		    !matters(tree, weight(tree, node) - weight(tree, child)))
			return child;
	return TREE_ROOT;
}

/* Returns the row for @node, or for the end of a long chain that it begins. */
static struct row row_for(const struct tree *tree, uint32_t node, unsigned int indent)
{
	struct row row = { node, indent, 0 };
	unsigned int length = 0;

	for (uint32_t next = node; (next = only_callee(tree, next));)
		length++;
	if (length < MAX_CHAIN || !indent)
		return row;
	for (; row.skipped < length - CHAIN_END; row.skipped++)
		row.node = only_callee(tree, row.node);
	return row;
}

static bool is_shown(const struct tree *tree, const struct row *rows, size_t count, uint32_t node)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t first = rows[i].node;

		for (unsigned int up = rows[i].skipped; up; up--)
			first = tree->nodes[first].parent;
		if (first == node)
			return true;
	}
	return false;
}

size_t outline_tree(const struct profile *profile, struct row *rows, size_t most)
{
	const struct tree *tree = &profile->tree;
	size_t count = 0;

	for (; count < most; count++) {
		uint32_t best = TREE_ROOT;
		unsigned int indent = 0;
		size_t at = 0;

		/* The root stands before the first row. */
		for (size_t after = 0; after <= count; after++) {
			for_each_child(child, tree, after ? rows[after - 1].node : TREE_ROOT) {
				if (!matters(tree, weight(tree, child)) ||
				    (best && weight(tree, child) <= weight(tree, best)) ||
				    is_shown(tree, rows, count, child))
					continue;
				best = child;
				at = after;
				indent = after ? rows[after - 1].indent + 1 : 0;
			}
		}
		if (!best)
			break;
		while (at < count && rows[at].indent >= indent)
			at++;
		memmove(rows + at + 1, rows + at, (count - at) * sizeof(*rows));
		rows[at] = row_for(tree, best, indent);
	}
	return count;
}

static bool is_more(uint64_t own, uint64_t ordinary, uint64_t nr_ordinary)
{
	return (double)own * nr_ordinary > (double)UNUSUAL * ordinary;
}

/* Returns what it cost to call @node far more often than is usual, or to stay in it far longer. */
static uint64_t excess(const struct profile *profile, const struct node *node)
{
	const struct node *caller = &profile->tree.nodes[node->parent];
	uint64_t count = profile->nr_ordinary;

	if (is_more(caller->own.calls, caller->ordinary.calls, count))
		return 0;
	if (is_more(node->own.calls, node->ordinary.calls, count))
		return node->own.total_ns - MIN(node->ordinary.total_ns / count, node->own.total_ns);
	if (is_more(node->own.self_ns, node->ordinary.self_ns, count))
		return node->own.self_ns - node->ordinary.self_ns / count;
	return 0;
}

size_t outline_differences(const struct profile *profile, uint32_t *nodes, size_t most)
{
	const struct tree *tree = &profile->tree;
	size_t count = 0;

	for (uint32_t node = 1; profile->nr_ordinary && node < tree->count; node++) {
		uint64_t cost = excess(profile, &tree->nodes[node]);
		size_t at = count;

		if (!matters(tree, cost) || tree->nodes[node].function->role == ROLE_GAP)
			continue;
		while (at && excess(profile, &tree->nodes[nodes[at - 1]]) < cost)
			at--;
		if (at == most)
			continue;
		count += count < most;
		memmove(nodes + at + 1, nodes + at, (count - 1 - at) * sizeof(*nodes));
		nodes[at] = node;
	}
	return count;
}
