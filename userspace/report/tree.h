/* SPDX-License-Identifier: GPL-2.0 */
/* A call tree: the calls that have the same function and the same callers are one node. */
#ifndef PTCAP_REPORT_TREE_H
#define PTCAP_REPORT_TREE_H

#include "report/call_log.h"

/* Past these limits, a call counts as its caller's own time. */
#define MAX_TREE_NODES	(1 << 19)
#define MAX_TREE_DEPTH	1024

#define TREE_TRUNCATED \
	"the call tree is too deep or too large, so some calls count as their callers' own time"

#define TREE_ROOT	0

/* Below this depth, the calls of functions that are already among their callers are folded. */
#define FOLD_DEPTH	128
#define RECURSION	"[recursion]"

struct tally {
	uint64_t calls, total_ns;
	int64_t self_ns;
};

struct node {
	const struct function *function;	/* NULL in the root */
	uint32_t parent, first_child, next_sibling;	/* TREE_ROOT if there is none */
	uint16_t depth;
	bool recursive;				/* a caller has the same function */
	struct tally own, ordinary;
	struct call longest;			/* of those in @own */
};

/* Starts zeroed. */
struct tree {
	struct node *nodes;
	size_t count;
	bool truncated;

	/* private */
	uint32_t *slots;
};

#define for_each_child(child, tree, node) \
	for (uint32_t child = (tree)->nodes[node].first_child; child; \
	     child = (tree)->nodes[child].next_sibling)

void tree_init(struct tree *tree);

/* The callee of @parent with @function, made if need be; @parent itself if there is no room. */
uint32_t tree_child(struct tree *tree, uint32_t parent, const struct function *function);

/* Count a call that took @duration_ns in @node, and so not in its parent itself. */
void tree_count(struct tree *tree, uint32_t node, bool ordinary, uint64_t duration_ns);

void tree_free(struct tree *tree);

#endif
