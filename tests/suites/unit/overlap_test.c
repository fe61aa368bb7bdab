// SPDX-License-Identifier: GPL-2.0
/* Windows cut from a stream must join to that stream, or else lose nothing. */
#include <sys/param.h>
#include <time.h>

#include "../../programs/traces/generate.h"
#include "libptcap/join.h"
#include "libptcap/psb.h"
#include "real_traces.h"

#define MAX_PSBS 4096
#define MAX_WINDOWS 8
#define TSC_WRAP (1ULL << 56)

/* A stream of trace, with the places of its PSBs as libipt finds them. */
struct stream {
	const unsigned char *buf;
	size_t len;
	size_t psbs[MAX_PSBS], psb_ends[MAX_PSBS], nr_psbs;
};

struct window {
	size_t from, to, padding;
};

struct output {
	struct pt_sink sink;
	unsigned char *buf;
	size_t len, gaps, last_gap;
	struct pt_joint joint;	/* how the last window was joined */
};

static void note_psb(void *context, const struct pt_packet *packet, size_t offset)
{
	struct stream *stream = context;

	if (packet->type == ppt_psb)
		stream->psbs[stream->nr_psbs] = offset;
	if (packet->type == ppt_psbend)
		stream->psb_ends[stream->nr_psbs++] = offset + packet->size;
}

/* Each test is a process of its own, and needs one stream at a time. */
static const struct stream *survey(const unsigned char *buf, size_t len)
{
	static struct stream stream;

	stream = (struct stream){ .buf = buf, .len = len };
	ck_assert_uint_eq(for_each_packet(buf, len, note_psb, &stream), len);
	return &stream;
}

static const struct stream *generated(struct generator generator)
{
	static unsigned char buf[24000];

	generator.period = generator.period ?: 500;
	return survey(buf, generate_trace(&generator, buf, sizeof(buf)));
}

static int collect(struct pt_sink *sink, const unsigned char *buf, size_t len)
{
	struct output *output = (struct output *)sink;

	output->buf = xrealloc(output->buf, output->len + len);
	memcpy(output->buf + output->len, buf, len);
	output->len += len;
	return 0;
}

static int count_gap(struct pt_sink *sink)
{
	struct output *output = (struct output *)sink;

	output->gaps++;
	output->last_gap = output->len;
	return 0;
}

/* Allocated to the byte, so that ASan sees any read outside it */
static unsigned char *cut(const struct stream *stream, struct window window, size_t *len)
{
	*len = window.to - window.from + window.padding;
	return xmemdup(stream->buf + window.from, window.to - window.from, *len);
}

static const struct output *join(const struct stream *stream, const struct window *windows,
				 size_t count, bool have_tsc, bool ooo_tsc)
{
	static struct output output;
	struct pt_joiner joiner = { .sink = &output.sink, .have_tsc = have_tsc,
				    .ooo_tsc = ooo_tsc };
	unsigned char *copies[MAX_WINDOWS];
	size_t len;
	int err = 0;

	free(output.buf);
	output = (struct output){ .sink = { collect, count_gap } };
	for (size_t i = 0; i < count; i++) {
		copies[i] = cut(stream, windows[i], &len);
		err |= pt_joiner_add(&joiner, copies[i], len, &output.joint);
	}
	ck_assert_int_eq(err | pt_joiner_finish(&joiner), 0);
	while (count)
		free(copies[--count]);
	return &output;
}

static size_t first_psb_from(const struct stream *stream, size_t offset)
{
	size_t index = 0;

	while (index < stream->nr_psbs && stream->psbs[index] < offset)
		index++;
	return index;
}

static void assert_exact(const struct output *output, const struct stream *stream, size_t from,
			 size_t to)
{
	from = stream->psbs[first_psb_from(stream, from)];
	ck_assert_uint_eq(output->gaps, 0);
	ck_assert_uint_eq(output->len, to - from);
	ck_assert(!memcmp(output->buf, stream->buf + from, to - from));
}

/* A keeps all but a stump or half a PSB+, and B all from its first PSB. */
static void assert_gap(const struct output *output, const struct stream *stream, struct window a,
		       struct window b)
{
	size_t from_a = stream->psbs[first_psb_from(stream, a.from)];
	size_t from_b = stream->psbs[first_psb_from(stream, b.from)];
	size_t kept = output->last_gap;
	size_t last = first_psb_from(stream, MIN(from_a + kept, a.to)) - 1;

	ck_assert_uint_eq(output->gaps, 1);
	ck_assert_uint_ge(kept + 64, a.to - from_a);
	ck_assert_uint_ge(from_a + kept, stream->psb_ends[last]);
	ck_assert(!memcmp(output->buf, stream->buf + from_a, MIN(kept, a.to - from_a)));
	ck_assert_uint_eq(for_each_packet(output->buf, kept, NULL, NULL), kept);
	ck_assert_uint_eq(output->len - kept, b.to - from_b + b.padding);
	ck_assert(!memcmp(output->buf + kept, stream->buf + from_b, b.to - from_b));
}

/* By brute force. Zeros at the ends of a window may be padding, and so prove nothing. */
static int count_alignments(const struct stream *stream, struct window a, struct window b)
{
	size_t first = first_psb_from(stream, b.from), psb_b = stream->psbs[first];
	size_t needed = stream->psb_ends[first] - psb_b;
	const unsigned char *buf = stream->buf;
	int count = 0;

	for (struct window *window = &a; window; window = window == &a ? &b : NULL) {
		while (!buf[window->from])
			window->from++;
		while (!buf[window->to - 1])
			window->to--;
	}
	for (size_t i = first_psb_from(stream, a.from);
	     i < stream->nr_psbs && stream->psbs[i] + needed <= a.to; i++) {
		size_t psb_a = stream->psbs[i], before = MIN(psb_a - a.from, psb_b - b.from);

		count += !memcmp(buf + psb_a - before, buf + psb_b - before,
				 before + MIN(a.to - psb_a, b.to - psb_b));
	}
	return count;
}

static size_t between(uint64_t *random, size_t low, size_t high)
{
	return low + random_below(random, high - low + 1);
}

/* A window that begins no earlier than @last and shares a whole PSB+ with it */
static struct window next_window(const struct stream *stream, struct window last, uint64_t *random)
{
	size_t low = first_psb_from(stream, last.from), high = low, shared;
	struct window next = { 0 };

	while (high + 1 < stream->nr_psbs && stream->psb_ends[high + 1] <= last.to)
		high++;
	shared = between(random, low, high);
	next.from = between(random, shared > low ? stream->psbs[shared - 1] + 1 : last.from,
			    stream->psbs[shared]);
	next.to = between(random, last.to, last.to + (stream->len - last.to) / 2);
	/* Ends close to a PSB are where padding and stumps do harm. */
	shared = first_psb_from(stream, next.to);
	if (shared < stream->nr_psbs && random_below(random, 2))
		next.to = MIN(stream->psbs[shared] + random_below(random, 41), stream->len);
	return next;
}

static void check_chains(const struct stream *stream, bool have_tsc, bool ooo_tsc, int rounds)
{
	uint64_t random = stream->len;
	int checked = 0;

	for (int round = 0; round < rounds; round++) {
		struct window windows[MAX_WINDOWS], last = { 0, stream->psb_ends[0], 0 };
		size_t count = between(&random, 2, MAX_WINDOWS);
		bool unique = true;

		for (size_t i = 0; i < count; i++) {
			windows[i] = last = next_window(stream, last, &random);
			if (round & 1)
				windows[i].padding = random_below(&random, 8);
		}
		/* Nothing can tell the padding of the last window from trace. */
		windows[count - 1] = (struct window){ last.from, stream->len, 0 };
		for (size_t i = 0; i + 1 < count; i++) {
			windows[i].padding = MIN(windows[i].padding, stream->len - windows[i].to);
			unique &= count_alignments(stream, windows[i], windows[i + 1]) == 1;
		}
		if (!unique)
			continue;
		assert_exact(join(stream, windows, count, have_tsc, ooo_tsc), stream, 0,
			     stream->len);
		checked++;
	}
	ck_assert_int_gt(checked, rounds * 3 / 4);
}

START_TEST(generated_windows_join_exactly)
{
	struct generator generator = { .seed = _i, .has_tsc = _i & 1, .tsc = 1 << 20,
				       .tsc_step = 999 };

	/* Every PSB+ is alike but for its TSC, so only TSCs can set the shortest overlaps apart. */
	if (generator.has_tsc)
		generator.shapes = _i / 2;
	check_chains(generated(generator), generator.has_tsc, false, 300);
}
END_TEST

START_TEST(real_windows_join_exactly)
{
	struct mapping trace = map_real_trace(_i / 2);

	check_chains(survey(trace.buf, trace.len), _i & 1, false, 300);
}
END_TEST

START_TEST(first_window_ends_just_after_a_psb)
{
	struct mapping trace = map_real_trace(REAL_MTC);
	const struct stream *stream = survey(trace.buf, trace.len);

	for (size_t i = 1; i < stream->nr_psbs; i++) {
		for (size_t past = 0; past <= 40; past++) {
			struct window windows[] = {
				{ 0, stream->psbs[i] + past, _i },
				{ stream->psbs[i - 1] - (i > 1) * past, stream->len, 0 },
			};

			assert_exact(join(stream, windows, 2, true, false), stream, 0, stream->len);
		}
	}
}
END_TEST

START_TEST(tsc_may_wrap_stand_still_or_run_backwards)
{
	static const int64_t steps[] = { 1000, 0, -1000 };
	struct generator generator = { .seed = 5, .has_tsc = true, .tsc = TSC_WRAP - 20 * steps[_i],
				       .tsc_step = steps[_i] };
	const struct stream *stream = generated(generator);
	struct window apart[] = { { 0, 6000, 0 }, { 15000, stream->len, 0 } };
	const struct output *output;

	check_chains(stream, true, _i > 0, 100);
	output = join(stream, apart, 2, true, _i > 0);
	assert_gap(output, stream, apart[0], apart[1]);
	ck_assert_int_eq(output->joint.relation, PT_APART);
}
END_TEST

START_TEST(repeating_blocks_join_only_where_one_alignment_fits)
{
	const struct stream *stream = generated((struct generator){ .seed = _i, .period = 60,
								    .shapes = 1 + _i });
	int exact = 0, ambiguous = 0;
	uint64_t random = _i;

	for (int round = 0; round < 2000; round++) {
		size_t from = random_below(&random, stream->len / 2);
		size_t to = from + between(&random, 200, 1500);
		struct window windows[2] = { { from, to, round % 8 } };
		const struct output *output;

		windows[1] = next_window(stream, windows[0], &random);
		windows[1].to = windows[0].to + between(&random, 8, 1000);
		output = join(stream, windows, 2, true, false);
		if (count_alignments(stream, windows[0], windows[1]) == 1) {
			assert_exact(output, stream, from, windows[1].to);
			exact++;
		} else {
			assert_gap(output, stream, windows[0], windows[1]);
			ck_assert_int_eq(output->joint.relation, PT_AMBIGUOUS);
			ambiguous++;
		}
	}
	ck_assert_int_gt(ambiguous, 100);
	ck_assert_int_ge(exact, _i ? 100 : 0);
}
END_TEST

START_TEST(a_gap_leaves_whole_packets_on_both_sides)
{
	const struct stream *stream = generated((struct generator){ .seed = 7, .has_tsc = _i,
								    .tsc_step = 1 });

	for (size_t to = 3000; to < 5000; to++) {
		struct window windows[] = { { 0, to, to % 3 ? 0 : -to % 8 }, { to + 7, 9000, 0 } };
		const struct output *output = join(stream, windows, 2, true, false);

		assert_gap(output, stream, windows[0], windows[1]);
		/* Padding may stay as PADs, but it must not complete a packet. */
		if (output->last_gap > to)
			ck_assert_uint_eq(for_each_packet(output->buf, to, NULL, NULL), to);
	}
}
END_TEST

START_TEST(snapshots_inside_around_or_before_the_last)
{
	const struct stream *stream = generated((struct generator){ .has_tsc = _i, .tsc_step = 1 });
	struct window inside[] = { { 0, 9000, 5 }, { 2000, 5000, 3 }, { 7000, 12000, 0 } };
	struct window around[] = { { 0, 6000, 0 }, { 4000, 7000, 1 }, { 1000, 12000, 0 } };
	struct window behind[] = { { 0, 6000, 0 }, { 4000, 9000, 0 }, { 1000, 7000, 0 } };
	struct window before[] = { { 4000, 9000, 0 }, { 0, 7000, 0 } };
	struct window never_filled[] = { { 0, 3000, 13384 }, { 0, 3000, 13384 }, { 0, 7000, 9384 },
					 { 2000, 18384, 0 } };
	const struct output *output;

	assert_exact(join(stream, inside, 3, true, false), stream, 0, 12000);
	assert_exact(join(stream, around, 3, true, false), stream, 0, 12000);
	assert_exact(join(stream, behind, 3, true, false), stream, 0, 9000);
	assert_exact(join(stream, never_filled, 4, true, false), stream, 0, 18384);

	output = join(stream, before, 2, true, false);
	assert_gap(output, stream, before[0], before[1]);
	ck_assert_int_eq(output->joint.relation, PT_LEADS_IN);
	output = join(stream, around + 1, 2, true, false);
	assert_exact(output, stream, 4000, 12000);
	ck_assert_uint_eq(output->joint.too_early, stream->psbs[first_psb_from(stream, 4000)] -
						   stream->psbs[first_psb_from(stream, 1000)]);
}
END_TEST

/* The stream offset that intel_pt_find_overlap() gives; negative unless it is consecutive. */
static long new_data(const struct stream *stream, struct window a, struct window b, size_t flip,
		     bool ooo_tsc)
{
	size_t len_a, len_b;
	unsigned char *buf_a = cut(stream, a, &len_a), *buf_b = cut(stream, b, &len_b);
	bool consecutive = true;
	long offset;

	if (flip)
		buf_b[flip - b.from] ^= 0x10;
	offset = b.from + (intel_pt_find_overlap(buf_a, len_a, buf_b, len_b, true, &consecutive,
						 ooo_tsc) - buf_b);
	free(buf_a);
	free(buf_b);
	return consecutive ? offset : -offset;
}

START_TEST(intel_pt_find_overlap_keeps_its_contract)
{
	const struct stream *s = generated((struct generator){ .has_tsc = true, .tsc_step = 1 });
	const long psb = s->psbs[6], end = s->psbs[10] + 3;
	const struct window a = { s->psbs[4], end, 0 }, b = { psb - 99, 9000, 0 };

	ck_assert_int_eq(new_data(s, a, b, 0, false), end);
	ck_assert_int_eq(new_data(s, (struct window){ 0, end, 7 }, b, 0, false), end);
	ck_assert_int_eq(new_data(s, a, a, 0, false), -end);
	ck_assert_int_eq(new_data(s, (struct window){ 0, 999, 0 }, b, 0, false), -psb);
	ck_assert_int_eq(new_data(s, (struct window){ 0 }, b, 0, false), -psb);
	/* B has no PSB. */
	ck_assert_int_eq(new_data(s, a, (struct window){ psb + 1, psb + 99, 0 }, 0, false),
			 -psb - 99);
	/* B is older, unless TSCs say nothing of order. */
	ck_assert_int_eq(new_data(s, b, (struct window){ 1, 2000, 0 }, 0, false), -2000);
	ck_assert_int_eq(new_data(s, b, (struct window){ 1, 2000, 0 }, 0, true), -(long)s->psbs[1]);
	/* Equal TSCs over different bytes, and then a damaged head, which does not matter */
	for (long flip = psb + 40; flip < end; flip += 97)
		ck_assert_int_eq(new_data(s, a, b, flip, false), -psb);
	ck_assert_int_eq(new_data(s, a, b, psb - 50, false), end);
}
END_TEST

/* The CPU time to find that no alignment fits, though each agrees on half of all the bytes. */
static double time_near_misses(size_t len)
{
	struct generator generator = { .period = 64, .shapes = 1 };
	unsigned char *a = xmalloc(len), *b;
	clock_t start, best = 0;

	len = generate_trace(&generator, a, len);
	b = xmemdup(a, len, len);
	a[len - 30] ^= 0x40;
	b[len / 2] ^= 0x40;
	for (int round = 0; round < 3; round++) {
		start = clock();
		ck_assert_int_ne(pt_find_overlap(a, len, b, len, false, false).relation, PT_INSIDE);
		best = round ? MIN(best, clock() - start) : clock() - start;
	}
	free(a);
	free(b);
	return best;
}

START_TEST(time_is_linear_in_a_tight_loop)
{
	/* A quadratic search would take 256 times as long. */
	ck_assert_double_lt(time_near_misses(4 << 20), 64 * time_near_misses(256 << 10));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, generated_windows_join_exactly, 0, 6);
	add_real_trace_test(tests, real_windows_join_exactly, 2 * NR_REAL_TRACES);
	add_real_trace_test(tests, first_window_ends_just_after_a_psb, 8);
	tcase_add_loop_test(tests, tsc_may_wrap_stand_still_or_run_backwards, 0, 3);
	tcase_add_loop_test(tests, repeating_blocks_join_only_where_one_alignment_fits, 0, 3);
	tcase_add_loop_test(tests, a_gap_leaves_whole_packets_on_both_sides, 0, 2);
	tcase_add_loop_test(tests, snapshots_inside_around_or_before_the_last, 0, 2);
	tcase_add_test(tests, intel_pt_find_overlap_keeps_its_contract);
	tcase_add_test(tests, time_is_linear_in_a_tight_loop);
}
