/* SPDX-License-Identifier: GPL-2.0 */
/* The last calls that each thread made before a snapshot. */
#ifndef PTCAP_REPORT_RECENT_H
#define PTCAP_REPORT_RECENT_H

#include "report/decode.h"

#define MAX_RECENT 12

struct recent_call {
	const struct function *function;
	uint64_t start;
	size_t depth;
	uint64_t count;		/* of like calls in a row, from @start on */
};

struct recent_calls {
	struct recent_call calls[MAX_RECENT];	/* the latest first */
	size_t count;
};

/* One for each of decoder->states. To be freed, also on failure. */
int recent_calls_find(struct decoder *decoder, struct recent_calls **recent);

#endif
