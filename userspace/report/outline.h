/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing the few nodes of a profile that fit on a screen. */
#ifndef PTCAP_REPORT_OUTLINE_H
#define PTCAP_REPORT_OUTLINE_H

#include "report/profile.h"

struct row {
	uint32_t node;
	unsigned int indent;
	unsigned int skipped;	/* callers between the row above and this, which only pass time on */
};

/* The heaviest nodes, each before its callees. Returns their number. */
size_t outline_tree(const struct profile *profile, struct row *rows, size_t most);

/* Finds the nodes at which the timed call parts from the ordinary ones, by the time that this cost. */
size_t outline_differences(const struct profile *profile, uint32_t *nodes, size_t most);

#endif
