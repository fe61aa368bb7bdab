/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ptcap timeline shares with the writers of its forms: Chrome's JSON, SVG and folded stacks.
 */
#ifndef PTCAP_CLI_TIMELINE_H
#define PTCAP_CLI_TIMELINE_H

#include <zlib.h>

#include "cli/view.h"
#include "report/slices.h"

struct timeline {
	struct view *view;
	struct slicing slicing;
	gzFile out;		/* remembers its errors */
	/* Each function's name is escaped once, and kept here by its ID. */
	char **names;
	char **sources;		/* likewise, for timeline_source() */
	const struct timeline_form *form;
	uint64_t nr_written;
};

struct timeline_form {
	const char *suffix;
	/* Returns a copy of @text that stays text in this form. The caller frees it. */
	char *(*escape)(const char *text);
	/*
	 * Without --min-duration, short calls are merged until the file has about @budget bytes, at
	 * @slice_cost for each slice besides its name. With a @budget of 0 nothing is merged.
	 */
	uint64_t budget;
	size_t slice_cost;
	bool folds_recursion;
	int (*write)(struct timeline *timeline);
	const char *advice;
};

extern const struct timeline_form chrome_form, svg_form, folded_form;

/* Count a slice as written, and show the progress. */
void timeline_advance(struct timeline *timeline);

/* "FILE:LINE" of @function, as the form escapes it; NULL if that is not known. */
const char *timeline_source(struct timeline *timeline, const struct function *function);

/* The time at which to draw the trigger of @snapshot; 0 if it is not shown. */
uint64_t timeline_trigger_time(const struct timeline *timeline,
			       const struct trace_snapshot *snapshot);

/* Returns @text as @form escapes it, and frees @text. */
char *timeline_text(const struct timeline_form *form, char *text);

#endif
