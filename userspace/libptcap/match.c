// SPDX-License-Identifier: GPL-2.0
/*
 * The Z algorithm, run on PSBs instead of on every byte.
 *
 * Once a stretch of the text is known to equal the start of the pattern, each
 * later PSB in that stretch has a twin in the pattern, and matches as far as its
 * twin does. So no byte is compared twice with success, however alike the blocks
 * are, and the only memory is one length for each twin.
 */
#include "libptcap/match.h"

#include <stdlib.h>
#include <sys/param.h>

#include "libptcap/psb.h"

/* A PSB is told from a longer run of its pattern only by the two bytes after it. */
#define PSB_AND_PROOF (PT_PSB_SIZE + 2)

static size_t common_prefix(const unsigned char *a, const unsigned char *b, size_t len)
{
	size_t same = 0;

	for (size_t chunk = 1 << 16; chunk; chunk >>= 4)
		while (len - same >= chunk && !memcmp(a + same, b + same, chunk))
			same += chunk;
	return same;
}

static void step(struct pt_match_walk *walk)
{
	walk->psb = pt_next_psb(walk->buf, walk->len, walk->psb);
	walk->index++;
}

static size_t match_length(struct pt_matcher *matcher, struct pt_match_walk *walk);

/*
 * Finds how far the pattern, from each PSB up to number @index on, equals its own start.
 * Returns false if there is no memory for that, which costs only time.
 */
static bool match_self(struct pt_matcher *matcher, size_t index)
{
	if (index > matcher->self_capacity) {
		size_t *grown = reallocarray(matcher->self_matches, 2 * index, sizeof(*grown));

		if (!grown)
			return false;
		matcher->self_matches = grown;
		matcher->self_capacity = 2 * index;
	}
	while (matcher->self_count < index) {
		size_t length;

		step(&matcher->pattern);
		length = match_length(matcher, &matcher->pattern);
		matcher->self_matches[matcher->self_count++] = length;
	}
	return true;
}

static size_t match_length(struct pt_matcher *matcher, struct pt_match_walk *walk)
{
	size_t limit = MIN(walk->len - walk->psb, matcher->pattern.len), length = 0;
	size_t index = walk->index - walk->reach_index;

	if (walk->psb + PSB_AND_PROOF <= walk->reach && match_self(matcher, index)) {
		size_t twin = matcher->self_matches[index - 1];

		length = walk->reach - walk->psb;
		if (twin < length)
			return twin;
	}
	length += common_prefix(walk->buf + walk->psb + length, matcher->pattern.buf + length,
				limit - length);
	if (walk->psb + length > walk->reach) {
		walk->reach = walk->psb + length;
		walk->reach_index = walk->index;
	}
	return length;
}

void pt_matcher_init(struct pt_matcher *matcher, const unsigned char *text, size_t text_len,
		     const unsigned char *pattern, size_t pattern_len)
{
	*matcher = (struct pt_matcher){
		.text = { .buf = text, .len = text_len, .psb = pt_first_psb(text, text_len) },
		.pattern = { .buf = pattern, .len = pattern_len },
	};
}

void pt_matcher_free(struct pt_matcher *matcher)
{
	free(matcher->self_matches);
}

size_t pt_matcher_length(struct pt_matcher *matcher)
{
	return match_length(matcher, &matcher->text);
}

void pt_matcher_step(struct pt_matcher *matcher)
{
	step(&matcher->text);
}
