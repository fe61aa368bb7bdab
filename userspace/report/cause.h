/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cause: the few lines with which a report opens. */
#ifndef PTCAP_REPORT_CAUSE_H
#define PTCAP_REPORT_CAUSE_H

#include "report/hot_lines.h"
#include "report/profile.h"

/* The strings may hold any bytes. Pass them through printable() for a terminal. */
struct cause {
	char *text;	/* its first line */
	char *key;	/* the same without durations, counts, threads or addresses, to group by */
	const char **details;	/* the further lines */
	size_t nr_details;
	char *advice;	/* one line on what would tell more, or NULL */
};

/* Free @cause also on failure. */
int cause_find(struct cause *cause, struct decoder *decoder, const struct focus *focus,
	       const struct profile *profile, const struct line_totals *lines);
void cause_free(struct cause *cause);

#endif
