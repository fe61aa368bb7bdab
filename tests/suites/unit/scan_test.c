// SPDX-License-Identifier: GPL-2.0
/* PSBs, stumps and overflows, against what libipt's packet decoder finds. */
#include <sys/param.h>

#include "../../programs/traces/generate.h"
#include "libptcap/psb.h"
#include "libptcap/scan.h"
#include "real_traces.h"
#include "packets.h"

#define BYTES(text) (const unsigned char *)(text), sizeof(text) - 1

/* What libipt finds at one byte of a stream */
struct truth {
	size_t packet_start;
	enum pt_packet_type type;
	uint64_t tsc;
	bool reported;
};

static void note_packet(void *context, const struct pt_packet *packet, size_t offset)
{
	struct truth *truth = context;
	uint64_t tsc = offset ? truth[offset - 1].tsc : 0;

	if (packet->type == ppt_tsc)
		tsc = packet->payload.tsc.tsc;
	for (size_t i = 0; i < packet->size; i++)
		truth[offset + i] = (struct truth){ offset, packet->type, tsc, false };
}

static bool begins(const struct truth *truth, size_t offset, enum pt_packet_type type)
{
	return truth[offset].packet_start == offset && truth[offset].type == type;
}

static void check_psbs(const unsigned char *buf, size_t len, const struct truth *truth)
{
	uint64_t random = len;

	for (int round = 0; round < 500; round++) {
		size_t from = random_below(&random, len), size = random_below(&random, len - from);
		size_t first = size, last = size;

		for (size_t at = 0; at + PT_PSB_SIZE < size; at++) {
			size_t after = at + PT_PSB_SIZE;
			bool proven = after + 1 < size || buf[from + after] != PT_EXTENDED;

			if (begins(truth, from + at, ppt_psb) && proven) {
				first = MIN(first, at);
				last = at;
			}
		}
		ck_assert_uint_eq(pt_first_psb(buf + from, size), first);
		ck_assert_uint_eq(pt_last_psb(buf + from, size), last);
	}
}

static void found_overflow(void *context, uint64_t position, const struct pt_clock *clock)
{
	struct truth *truth = context;

	ck_assert(begins(truth, position, ppt_ovf));
	ck_assert(!truth[position].reported);
	ck_assert_uint_eq(clock->tsc, truth[position].tsc);
	truth[position].reported = true;
}

/* Returns the number of overflows. */
static size_t check_scan(const unsigned char *buf, size_t len, struct truth *truth,
			 size_t max_piece)
{
	struct pt_scan fed = { 0 }, scanned = { 0 };
	uint64_t random = max_piece;
	size_t overflows = 0;

	for (size_t at = 0, size; at < len; at += size) {
		size_t end, stump;

		size = random_below(&random, MIN(max_piece, len - at) + 1);
		end = at + size;
		pt_scan_feed(&fed, buf + at, size);
		pt_scan_overflows(&scanned, buf + at, size, found_overflow, truth);
		/* It takes two bytes to be sure of the first PSB. */
		if (end < PT_PSB_SIZE + 2)
			continue;
		stump = end < len ? end - truth[end].packet_start : 0;
		ck_assert_uint_eq(fed.stump_len, stump);
		ck_assert_uint_eq(scanned.stump_len, stump);
		ck_assert_mem_eq(fed.stump, buf + end - stump, stump);
	}
	for (size_t at = 0; at < len; at++) {
		if (truth[at].reported != begins(truth, at, ppt_ovf))
			ck_abort_msg("missed the OVF at %zu", at);
		overflows += truth[at].reported;
		truth[at].reported = false;
	}
	return overflows;
}

static size_t check_stream(const unsigned char *buf, size_t len)
{
	struct truth *truth = xcalloc(len, sizeof(*truth));
	size_t overflows = 0;

	ck_assert_uint_eq(for_each_packet(buf, len, note_packet, truth), len);
	check_psbs(buf, MIN(len, 40000), truth);
	for (size_t max_piece = len < 20000 ? 1 : 64; max_piece < len; max_piece *= 8)
		overflows = check_scan(buf, len, truth, max_piece);
	free(truth);
	return overflows;
}

START_TEST(generated_streams_in_any_pieces)
{
	struct generator generator = { .seed = _i, .period = 50 << _i, .overflows = true,
				       .has_tsc = _i & 1, .tsc = 1, .tsc_step = 0xf302 };
	unsigned char buf[12000];

	ck_assert_uint_gt(check_stream(buf, generate_trace(&generator, buf, sizeof(buf))), 0);
}
END_TEST

START_TEST(real_streams_in_any_pieces)
{
	struct mapping trace = map_real_trace(_i);

	check_stream(trace.buf, trace.len);
}
END_TEST

/* Single bytes take none of the short cuts that long pieces do. */
START_TEST(the_clock_does_not_depend_on_the_pieces)
{
	struct mapping trace = map_real_trace(_i);
	struct pt_scan whole = { 0 }, bytewise = { 0 };

	for (size_t at = 0, size; at < trace.len; at += size) {
		size = MIN(1000, trace.len - at);
		pt_scan_feed(&whole, trace.buf + at, size);
		for (size_t i = 0; i < size; i++)
			pt_scan_feed(&bytewise, trace.buf + at + i, 1);
		ck_assert_uint_eq(whole.clock.tsc, bytewise.clock.tsc);
		ck_assert_uint_eq(whole.clock.first_mtc, bytewise.clock.first_mtc);
		ck_assert_uint_eq(whole.clock.periods, bytewise.clock.periods);
	}
}
END_TEST

START_TEST(packets_that_libipt_does_not_know)
{
	/* CFE, then EVD */
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x13\x01\x0e")), 22);
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x53\x01" "12345678")), 29);
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x53\x01" "1234567")), 18);
	/* 04 is a BIP of 4 or 8 bytes after a BBP, and a TNT again after the BEP. */
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x63\x81\x04" "2222")), 26);
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x63\x01\x04" "2222")), 21);
	ck_assert_uint_eq(pt_without_stump(BYTES(PSB PSBEND "\x02\x63\x01\x02\x33\x04")), 24);
}
END_TEST

static void count_overflow(void *count, uint64_t position, const struct pt_clock *clock)
{
	(void)position;
	(void)clock;
	++*(int *)count;
}

START_TEST(only_a_psb_ends_doubt)
{
	struct pt_scan scan = { 0 };
	int count = 0;

	pt_scan_overflows(&scan, BYTES("\x02\xf3" PSB PSBEND "\x02\xff\x02\xf3\x2d"),
			  count_overflow, &count);
	ck_assert_int_eq(count, 0);
	ck_assert_uint_eq(scan.stump_len, 0);
	pt_scan_overflows(&scan, BYTES(PSB "\x02\xf3\x2d"), count_overflow, &count);
	ck_assert_int_eq(count, 1);
	ck_assert_uint_eq(scan.stump_len, 1);
}
END_TEST

/*
 * The trace is fed in two pieces, divided at byte _i. A TIP's payload and a longer CYC have an
 * OVF's bytes too, and must not count.
 */
START_TEST(an_overflow_that_cuts_a_cyc_is_found)
{
	static const unsigned char bytes[] = PSB PSBEND "\x2d\x02\xf3" "\x0f\x03\x02\xf3"
					     "\x0f\x02\xf3" "\x3d\x11\x22";
	struct pt_scan scan = { 0 };
	int count = 0;

	pt_scan_overflows(&scan, bytes, _i, count_overflow, &count);
	pt_scan_overflows(&scan, bytes + _i, sizeof(bytes) - 1 - _i, count_overflow, &count);
	ck_assert_int_eq(count, 1);
	ck_assert(scan.on_packet && !scan.stump_len);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, generated_streams_in_any_pieces, 0, 6);
	add_real_trace_test(tests, real_streams_in_any_pieces, NR_REAL_TRACES);
	add_real_trace_test(tests, the_clock_does_not_depend_on_the_pieces, NR_REAL_TRACES);
	tcase_add_test(tests, packets_that_libipt_does_not_know);
	tcase_add_test(tests, only_a_psb_ends_doubt);
	tcase_add_loop_test(tests, an_overflow_that_cuts_a_cyc_is_found, 0, 31);
}
