/* SPDX-License-Identifier: GPL-2.0 */
/* How much a function's name tells the person who reads a report. */
#ifndef PTCAP_REPORT_STANDING_H
#define PTCAP_REPORT_STANDING_H

#include "report/functions.h"

/* When a report has no room for all frames, those of the lowest standing are left out first. */
enum standing {
	STANDING_NAMELESS,
	STANDING_INLINED_LIBRARY,
	STANDING_LIBRARY,	/* of the system, or of a language's runtime */
	STANDING_OWN,
	STANDING_SCRIPT,	/* generated code that a perf map names; its interpreter is "own" */
};

/* The binary of the @timed function, which may be NULL, is never a library. */
enum standing standing_of(const struct function *function, const struct function *timed);

#endif
