// SPDX-License-Identifier: GPL-2.0
/*
 * How two snapshots overlap. The bytes decide, and TSCs only help.
 *
 * An alignment lays the first PSB of one snapshot on some PSB of the other. It
 * fits if they then share a whole PSB+ and agree on every byte that they share:
 *
 *	A   ..PSB+......PSB+......PSB+...000
 *	B            ...PSB+......PSB+......PSB+....
 *	             ^head               ^start
 *
 * Zeros at either end take no part, since they may be padding, or a part of the
 * ring that was never written. Unless exactly one alignment fits, nothing of B
 * is taken to be a repeat.
 */
#include "libptcap/overlap.h"

#include <string.h>
#include <sys/param.h>

#include "libptcap/match.h"
#include "libptcap/packet.h"
#include "libptcap/psb.h"

struct snapshot {
	const unsigned char *buf;
	size_t len;
	size_t begin, end;	/* of what lies between the zeros */
	size_t psb;		/* the first; @end if there is none */
	struct pt_psb_plus plus;
};

struct fits {
	int count;		/* the search ends at 2 */
	size_t psb;
};

static struct snapshot describe(const unsigned char *buf, size_t len, bool have_tsc)
{
	struct snapshot s = { .buf = buf, .len = len, .end = pt_without_zeros(buf, len) };

	while (s.begin < s.end && !buf[s.begin])
		s.begin++;
	s.psb = pt_first_psb(buf, s.end);
	if (s.psb < s.end)
		s.plus = pt_read_psb_plus(buf + s.psb, s.end - s.psb);
	if (!have_tsc)
		s.plus.tsc_end = 0;
	return s;
}

/* Whether what @later has before its first PSB is what @earlier has before @psb. */
static bool head_fits(const struct snapshot *earlier, size_t psb, size_t block_before,
		      const struct snapshot *later)
{
	size_t len = MIN(later->psb - later->begin, psb - earlier->begin);

	/*
	 * The bytes before a first PSB cannot span a whole PSB block. This test keeps the search
	 * linear.
	 */
	return len < block_before &&
	       !memcmp(earlier->buf + psb - len, later->buf + later->psb - len, len);
}

/* Whether the snapshot's second PSB+ has a later TSC than its first. */
static bool clock_runs(const struct snapshot *s)
{
	size_t second = pt_next_psb(s->buf, s->end, s->psb);
	struct pt_psb_plus plus;

	if (!s->plus.tsc_end || second == s->end)
		return false;
	plus = pt_read_psb_plus(s->buf + second, s->end - second);
	return plus.tsc_end && pt_tsc_distance(s->plus.tsc, plus.tsc) > 0;
}

/* Find the PSBs of @earlier on which the first PSB of @later fits. */
static struct fits find_fits(const struct snapshot *earlier, const struct snapshot *later,
			     bool ooo_tsc)
{
	size_t len = later->end - later->psb, previous = SIZE_MAX;
	size_t needed = later->plus.size ?: len;
	int enough = !ooo_tsc && clock_runs(later) ? 1 : 2;
	struct fits fits = { 0 }, but_for_head = { 0 };
	struct pt_matcher matcher;

	pt_matcher_init(&matcher, earlier->buf, earlier->end, later->buf + later->psb, len);
	for (; matcher.text.psb < earlier->end; pt_matcher_step(&matcher)) {
		size_t psb = matcher.text.psb, shared = MIN(earlier->end - psb, len);
		size_t block_before = previous == SIZE_MAX ? SIZE_MAX : psb - previous;
		struct fits *tally;

		previous = psb;
		/* If nothing else fits, a PSB+ that is whole as far as its TSC will do. */
		if (shared < needed && (fits.count || shared < (later->plus.tsc_end ?: needed)))
			break;
		if (pt_matcher_length(&matcher) < shared)
			continue;
		tally = head_fits(earlier, psb, block_before, later) ? &fits : &but_for_head;
		*tally = (struct fits){ MIN(tally->count + 1, 2), psb };
		if (fits.count == enough)
			break;
	}
	pt_matcher_free(&matcher);

	/*
	 * The oldest bytes of a ring that was copied while it ran may be overwritten.
	 * With a TSC among the bytes that agree, the head is not needed as evidence.
	 */
	if (!fits.count && but_for_head.count == 1 && later->plus.tsc_end)
		return but_for_head;
	return fits;
}

/* Complete @overlap, whose shared PSB is known. */
static void line_up(struct pt_overlap *overlap, const struct snapshot *a, const struct snapshot *b)
{
	size_t in_b = overlap->psb_b + (a->end - overlap->psb_a);
	bool reaches_end = in_b <= b->end;

	/* The zeros that end A were trace as far as B has them too. */
	for (size_t in_a = a->end; in_a < a->len && in_b < b->len && !b->buf[in_b]; in_a++)
		in_b++;

	if (reaches_end && in_b < b->len) {
		overlap->relation = PT_CONTINUES;
		overlap->start = in_b;
	} else if (overlap->psb_b == b->psb) {
		overlap->relation = PT_INSIDE;
		overlap->start = b->len;
	} else {
		overlap->relation = PT_LEADS_IN;
	}
}

/* What the TSCs say of snapshots that no alignment fits. */
static enum pt_relation relation_in_time(const struct snapshot *a, const struct snapshot *b)
{
	uint64_t first_a, last_a, first_b, last_b;

	if (!pt_first_tsc(b->buf, b->end, &first_b) || !pt_last_tsc(a->buf, a->end, &last_a) ||
	    pt_tsc_distance(last_a, first_b) > 0)
		return PT_APART;
	if (pt_first_tsc(a->buf, a->end, &first_a) && pt_last_tsc(b->buf, b->end, &last_b) &&
	    pt_tsc_distance(last_b, first_a) > 0)
		return PT_OLDER;
	return PT_CONFLICT;
}

struct pt_overlap pt_find_overlap(const unsigned char *buf_a, size_t len_a,
				  const unsigned char *buf_b, size_t len_b,
				  bool have_tsc, bool ooo_tsc)
{
	const struct snapshot a = describe(buf_a, len_a, have_tsc);
	const struct snapshot b = describe(buf_b, len_b, have_tsc);
	struct pt_overlap overlap = { PT_NO_TRACE, .first_psb = len_b, .start = len_b };
	bool in_order = have_tsc && !ooo_tsc;
	struct fits fits;

	if (b.psb == b.end)
		return overlap;
	overlap.first_psb = overlap.start = b.psb;

	fits = find_fits(&a, &b, ooo_tsc);
	overlap.psb_a = fits.psb;
	overlap.psb_b = b.psb;
	/* B seldom begins before A, as it is the later snapshot, so that order is tried last. */
	if (!fits.count && a.plus.size) {
		fits = find_fits(&b, &a, ooo_tsc);
		overlap.psb_a = a.psb;
		overlap.psb_b = fits.psb;
	}

	if (fits.count == 1)
		line_up(&overlap, &a, &b);
	else if (!b.plus.size)
		overlap.relation = PT_NO_TRACE;
	else if (fits.count)
		overlap.relation = PT_AMBIGUOUS;
	else
		overlap.relation = in_order ? relation_in_time(&a, &b) : PT_APART;

	/* Without a TSC, what seems to lead into A may as well be a later turn of a loop. */
	if (overlap.relation == PT_NO_TRACE || overlap.relation == PT_OLDER ||
	    (overlap.relation == PT_LEADS_IN && a.plus.tsc_end))
		overlap.start = len_b;
	return overlap;
}

unsigned char *intel_pt_find_overlap(unsigned char *buf_a, size_t len_a,
				     unsigned char *buf_b, size_t len_b,
				     bool have_tsc, bool *consecutive, bool ooo_tsc)
{
	struct pt_overlap overlap = pt_find_overlap(buf_a, len_a, buf_b, len_b, have_tsc, ooo_tsc);

	*consecutive = overlap.relation == PT_CONTINUES;
	return buf_b + overlap.start;
}
