/* SPDX-License-Identifier: GPL-2.0 */
/* What "ptcap report" has found, and how to print that as text or as JSON. */
#ifndef PTCAP_CLI_FINDINGS_H
#define PTCAP_CLI_FINDINGS_H

#include "cli/view.h"
#include "report/cause.h"
#include "report/outline.h"
#include "report/recent.h"

#define MAX_DIFFERENCES 4

struct findings {
	struct view *view;
	bool full;		/* print the whole tree, and whole names */
	struct cause cause;
	struct profile profile;
	struct line_totals lines;
	uint32_t differences[MAX_DIFFERENCES];
	size_t nr_differences;
	/* The report shows this many threads of decoder.states, from the first on. */
	size_t nr_threads;
	struct recent_calls *recent;
};

/* view_decode() has run. Free @findings also on failure. */
int findings_build(struct findings *findings, struct view *view);
void findings_free(struct findings *findings);

void findings_print(const struct findings *findings);
int findings_print_json(const struct findings *findings);

#endif
