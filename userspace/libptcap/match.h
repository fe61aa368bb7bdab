/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds, for each PSB of one trace (the text), how many bytes from there on equal the start of
 * another (the pattern). It takes linear time overall.
 */
#ifndef PTCAP_LIBPTCAP_MATCH_H
#define PTCAP_LIBPTCAP_MATCH_H

#include <stddef.h>

/* A walk over the PSBs of @buf. */
struct pt_match_walk {
	const unsigned char *buf;
	size_t len;
	size_t psb;		/* the offset of the current one; @len after the last */

	/* private */
	size_t index;		/* of the current PSB */
	size_t reach;		/* where the match that went furthest ends */
	size_t reach_index;	/* the PSB at which it begins */
};

struct pt_matcher {
	struct pt_match_walk text;

	/* private */
	struct pt_match_walk pattern;
	size_t *self_matches;	/* for each PSB of the pattern that was needed so far */
	size_t self_count, self_capacity;
};

/* @pattern begins with a PSB. The walk begins at the first PSB of @text. */
void pt_matcher_init(struct pt_matcher *matcher, const unsigned char *text, size_t text_len,
		     const unsigned char *pattern, size_t pattern_len);
void pt_matcher_free(struct pt_matcher *matcher);

/* How many bytes from the current PSB on equal the pattern's start. Call it once for each PSB. */
size_t pt_matcher_length(struct pt_matcher *matcher);

void pt_matcher_step(struct pt_matcher *matcher);

#endif
