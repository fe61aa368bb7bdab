// SPDX-License-Identifier: GPL-2.0
#include "report/tree.h"

#include <stdlib.h>

#include "util/array.h"

/* The hash table is never more than half full. Its pages cost nothing until they are used. */
#define NR_SLOTS (2 * MAX_TREE_NODES)

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ .slots = xcalloc(NR_SLOTS, sizeof(*tree->slots)) };
	ARRAY_APPEND(tree->nodes, tree->count)->function = NULL;
}

static uint32_t add_node(struct tree *tree, uint32_t parent, const struct function *function)
{
	struct node node = { .function = function, .parent = parent,
			     .next_sibling = tree->nodes[parent].first_child,
			     .depth = tree->nodes[parent].depth + 1 };

	for (uint32_t up = parent; up && !node.recursive; up = tree->nodes[up].parent)
		node.recursive = tree->nodes[up].function == function;
	*ARRAY_APPEND(tree->nodes, tree->count) = node;
	return tree->nodes[parent].first_child = tree->count - 1;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, const struct function *function)
{
	uint64_t hash = (((uint64_t)parent << 32 | function->id) * 0x9e3779b97f4a7c15ULL) >> 32;
	uint32_t *slot;

	for (; *(slot = &tree->slots[hash % NR_SLOTS]); hash++)
		if (tree->nodes[*slot].parent == parent && tree->nodes[*slot].function == function)
			return *slot;
	if (tree->count == MAX_TREE_NODES || tree->nodes[parent].depth == MAX_TREE_DEPTH) {
		tree->truncated = true;
		return parent;
	}
	return *slot = add_node(tree, parent, function);
}

void tree_count(struct tree *tree, uint32_t index, bool ordinary, uint64_t duration_ns)
{
	struct node *node = &tree->nodes[index], *parent = &tree->nodes[node->parent];
	struct tally *tally = ordinary ? &node->ordinary : &node->own;

	tally->calls++;
	tally->total_ns += duration_ns;
	tally->self_ns += duration_ns;
	if (node->parent == TREE_ROOT)
		(ordinary ? &parent->ordinary : &parent->own)->total_ns += duration_ns;
	else
		(ordinary ? &parent->ordinary : &parent->own)->self_ns -= duration_ns;
}

void tree_free(struct tree *tree)
{
	free(tree->nodes);
	free(tree->slots);
}
