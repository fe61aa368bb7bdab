// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes the functions on PT bytes. The input is a byte of flags, two bytes each
 * for where A ends and B begins, and then a stream. The windows overlap or not as
 * those say, and each answer is checked against a slow and plain one.
 */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fuzz.h"
#include "libptcap/join.h"
#include "libptcap/match.h"
#include "libptcap/psb.h"
#include "libptcap/scan.h"
#include "util/array.h"

#define HEADER 5

static void check_psbs(const unsigned char *buf, size_t len)
{
	size_t found = pt_first_psb(buf, len), last = len;

	for (size_t at = 0; at + PT_PSB_SIZE < len; at++) {
		const unsigned char *after = buf + at + PT_PSB_SIZE;

		if (!pt_is_psb(buf + at) ||
		    (after[0] == PT_EXTENDED && (after + 1 == buf + len || after[1] == PT_EXT_PSB)))
			continue;
		assert(found == at);
		found = pt_next_psb(buf, len, at);
		last = at;
	}
	assert(found == len && pt_last_psb(buf, len) == last);
}

static void check_matcher(const unsigned char *text, size_t text_len, const unsigned char *pattern,
			  size_t len)
{
	struct pt_matcher matcher;

	pt_matcher_init(&matcher, text, text_len, pattern, len);
	for (; len && matcher.text.psb < text_len; pt_matcher_step(&matcher)) {
		size_t at = matcher.text.psb, same = pt_matcher_length(&matcher);

		assert(same <= MIN(len, text_len - at) && !memcmp(text + at, pattern, same));
		assert(same == MIN(len, text_len - at) || text[at + same] != pattern[same]);
	}
	pt_matcher_free(&matcher);
}

static void check_overlap(const unsigned char *a, size_t len_a, const unsigned char *b,
			  size_t len_b, struct pt_overlap overlap)
{
	assert(overlap.start <= len_b);
	if (overlap.relation == PT_CONTINUES) {
		size_t shared = overlap.start - overlap.psb_b;

		assert(overlap.start < len_b && overlap.psb_a + shared <= len_a);
		assert(overlap.psb_a + shared >= pt_without_zeros(a, len_a));
		assert(!memcmp(a + overlap.psb_a, b + overlap.psb_b, shared));
	} else if (overlap.start < len_b) {
		assert(overlap.start == pt_first_psb(b, len_b));
	}
}

static void ignore_overflow(void *context, uint64_t position, const struct pt_clock *clock)
{
	(void)context, (void)position, (void)clock;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct counting_sink sink = COUNTING_SINK;
	struct pt_joiner joiner = { .sink = &sink.sink };
	struct pt_scan scan = { 0 };
	struct pt_joint joint;
	size_t len_a, len_b, psb;
	unsigned char *a, *b;

	if (size < HEADER)
		return 0;
	size -= HEADER;
	joiner.have_tsc = data[0] & 1;
	joiner.ooo_tsc = data[0] & 2;
	len_a = (data[1] | data[2] << 8) % (size + 1);
	len_b = size - (data[3] | data[4] << 8) % (size + 1);
	a = xmemdup(data + HEADER, len_a, len_a + (data[0] >> 5));
	b = xmemdup(data + HEADER + size - len_b, len_b, len_b);
	len_a += data[0] >> 5;

	check_psbs(b, len_b);
	psb = pt_first_psb(b, len_b);
	check_matcher(a, len_a, b + psb, len_b - psb);
	check_overlap(a, len_a, b, len_b,
		      pt_find_overlap(a, len_a, b, len_b, joiner.have_tsc, joiner.ooo_tsc));

	pt_scan_overflows(&scan, a, len_a, ignore_overflow, NULL);
	pt_scan_feed(&scan, b, len_b);
	assert(scan.position == len_a + len_b && scan.stump_len < PT_MAX_PACKET);

	pt_joiner_add(&joiner, a, len_a, &joint);
	pt_joiner_add(&joiner, b, len_b, &joint);
	pt_joiner_add(&joiner, a, len_a, &joint);
	pt_joiner_finish(&joiner);
	assert(sink.bytes <= 2 * len_a + len_b);
	free(a);
	free(b);
	return 0;
}
