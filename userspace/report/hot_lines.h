/* SPDX-License-Identifier: GPL-2.0 */
/* The source lines in which the focus spent most time. */
#ifndef PTCAP_REPORT_HOT_LINES_H
#define PTCAP_REPORT_HOT_LINES_H

#include "report/call_log.h"

struct line_total {
	struct source source;
	const struct function *function;	/* the innermost, which may be inlined */
	uint64_t self_ns;
};

/* Its owner frees @items. */
struct line_totals {
	struct line_total *items;	/* most time first */
	size_t count;
};

struct line_totals lines_find(const struct spots *spots);

#endif
