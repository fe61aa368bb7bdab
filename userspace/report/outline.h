/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing the few nodes of a profile that fit on a screen. */
#ifndef PTCAP_REPORT_OUTLINE_H
#define PTCAP_REPORT_OUTLINE_H

#include "report/profile.h"

struct row {
	uint32_t node;
	unsigned int indent;
	unsigned int skipped;	/* callers between this and the row that it is under */
};

/* Its owner frees @rows. */
struct outline {
	struct row *rows;	/* each before its callees */
	size_t count;
};

/* The nodes that matter most, or with a @most of 0 all of them. */
struct outline outline_tree(const struct profile *profile, size_t most);

/*
 * The extra time that @node took by being called far more often, or running far longer,
 * than in ordinary calls; or 0.
 */
uint64_t outline_excess(const struct profile *profile, const struct node *node);

/* Finds the nodes at which the timed call parts from the ordinary ones, by the time that this cost. */
size_t outline_differences(const struct profile *profile, uint32_t *nodes, size_t most);

#endif
