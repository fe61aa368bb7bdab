/* SPDX-License-Identifier: GPL-2.0 */
/* What report and timeline share: choosing the file and the part of it, and decoding that. */
#ifndef PTCAP_CLI_VIEW_H
#define PTCAP_CLI_VIEW_H

#include <argp.h>

#include "report/focus.h"

enum { OPTION_SNAPSHOT = 256, OPTION_ALL, OPTION_OF_VIEW_COMMAND };

/* Starts zeroed. */
struct view {
	struct decoder decoder;
	struct focus focus;
	const char *path;	/* NULL for perf.data */
	size_t snapshot;	/* from 1, or 0 for the last */
	bool all;

	/* private */
	double started_at, shown_at;
};

/* For a command's argp.children. Its input is a struct view. */
extern const struct argp_child view_children[];

int view_decode(struct view *view);

/* Show a line of progress, once the work has taken long. A NULL @what clears the line. */
void view_progress(struct view *view, const char *what, double share);

/* One line that says what is shown. To be freed, and not yet printable. */
char *view_title(const struct view *view);

/* "server 4242", or "server 4242, stack 3". To be freed, and not yet printable. */
char *view_track_name(const struct view *view, uint32_t track);

/* Print @err, if any, and free @view. Returns the exit status. */
int view_close(struct view *view, int err);

#endif
