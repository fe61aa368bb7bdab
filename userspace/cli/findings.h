/* SPDX-License-Identifier: GPL-2.0 */
/* What "ptcap report" has found, and its two forms. */
#ifndef PTCAP_CLI_FINDINGS_H
#define PTCAP_CLI_FINDINGS_H

#include "cli/view.h"
#include "report/outline.h"
#include "report/recent.h"

#define MAX_DIFFERENCES 4

struct findings {
	const struct view *view;
	struct profile profile;
	uint32_t differences[MAX_DIFFERENCES];
	size_t nr_differences;
	/* The first so many of decoder.states are of interest. */
	size_t nr_threads;
	struct recent_calls *recent;
};

void findings_print(const struct findings *findings);
void findings_print_json(const struct findings *findings);

#endif
