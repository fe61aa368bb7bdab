/* SPDX-License-Identifier: GPL-2.0 */
/* Copying what is new out of a ring that goes on being overwritten. */
#ifndef PTCAP_CAPTURE_EXCERPT_H
#define PTCAP_CAPTURE_EXCERPT_H

#include "capture/tracer.h"

/* A copy of the ring. Its bytes from @fresh on are new. */
struct excerpt {
	uint64_t offset;	/* of the first byte, among all that the CPU wrote */
	unsigned char *buf;
	size_t len, fresh;
	bool lapped;		/* the new bytes do not continue the last excerpt's */

	/* private */
	unsigned char *memory;
};

/* What is remembered of the last excerpt. Starts zeroed. */
struct bookmark {
	uint64_t offset;	/* of its end */
	struct records bytes;	/* those before that, to be recognized */
};

/* With @whole, copy old bytes too. */
void excerpt_take(const struct tracer *tracer, const struct lane *lane, struct bookmark *mark,
		  bool whole, struct excerpt *excerpt);
void excerpt_free(struct excerpt *excerpt);

#endif
