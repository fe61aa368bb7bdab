// SPDX-License-Identifier: GPL-2.0
/*
 * Packet boundaries can be known only by walking forward from a PSB. Walking is
 * slow next to copying, so it starts at the last PSB before the byte of interest.
 */
#include "libptcap/scan.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/param.h>

#include "libptcap/psb.h"

/* Inside a block, the first byte of a short TNT with these low bits begins a BIP instead. */
#define BIP_MASK 0x07
#define BIP 0x04
#define BBP_SHORT_ITEMS 0x80

/* The search takes as many bytes at a time as a word has bits. */
#define WINDOW 64

/*
 * Takes one byte while looking for a PSB. Returns false, without consuming the byte, if a PSB has
 * just ended.
 */
static bool hunt(struct pt_scan *scan, unsigned char byte)
{
	bool odd = scan->psb_run & 1;

	if (byte == (odd ? PT_EXT_PSB : PT_EXTENDED)) {
		scan->psb_run++;
		return true;
	}
	if (scan->psb_run < PT_PSB_SIZE) {
		scan->psb_run = byte == PT_EXTENDED;
		return true;
	}
	scan->on_packet = true;
	scan->psb_run = 0;
	scan->stump[0] = PT_EXTENDED;
	scan->stump_len = odd;
	return false;
}

static void note_extended(struct pt_scan *scan, const unsigned char *packet)
{
	switch (packet[1]) {
	case PT_EXT_BBP:
		scan->item_size = packet[2] & BBP_SHORT_ITEMS ? 5 : 9;
		break;
	case PT_EXT_TMA:
		scan->clock = (struct pt_clock){ .tsc = scan->clock.tsc, .has_tma = true,
						 .ctc = packet[2] | packet[3] << 8,
						 .fast_counter = packet[5] | (packet[6] & 1) << 8 };
		break;
	case PT_EXT_BEP:
	case PT_EXT_BEP_IP:
	case PT_EXT_OVF:
	case PT_EXT_PSB:
		scan->item_size = 0;
		break;
	default:
		break;
	}
}

static void note_mtc(struct pt_clock *clock, uint8_t payload)
{
	if (clock->has_mtc)
		clock->periods += (uint8_t)(payload - clock->last_mtc);
	else
		clock->first_mtc = payload;
	clock->last_mtc = payload;
	clock->has_mtc = true;
}

/* Take in the packet at @buf if it is whole. Returns as pt_packet_size() does. */
static int take_packet(struct pt_scan *scan, const unsigned char *buf, size_t len)
{
	int size;

	scan->after_short_cyc = false;
	if (scan->item_size && (buf[0] & BIP_MASK) == BIP)
		return len < (size_t)scan->item_size ? 0 : scan->item_size;

	size = pt_packet_size(buf, len);
	scan->after_short_cyc = size == 2 && (buf[0] & 3) == 3 && buf[1] == PT_EXTENDED;
	if (size < 0) {
		scan->on_packet = false;
		scan->item_size = 0;
	} else if (size && buf[0] == PT_TSC) {
		scan->clock = (struct pt_clock){ .tsc = pt_tsc_value(buf) };
	} else if (size && buf[0] == PT_MTC) {
		note_mtc(&scan->clock, buf[1]);
	} else if (size && buf[0] == PT_EXTENDED) {
		note_extended(scan, buf);
	}
	return size;
}

/* Add to the stump, and return how many bytes of @buf that took. */
static size_t grow_stump(struct pt_scan *scan, const unsigned char *buf, size_t len)
{
	size_t old = scan->stump_len, added = MIN(len, PT_MAX_PACKET - old);
	int size;

	memcpy(scan->stump + old, buf, added);
	size = take_packet(scan, scan->stump, old + added);
	scan->stump_len = size ? 0 : old + added;
	if (size < 0)
		return 0;
	return size ? size - old : added;
}

static __m128i equal_bytes(const unsigned char *at, unsigned char byte)
{
	return _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8((char)byte));
}

static __m128i bit_at_top(const unsigned char *at, int bit)
{
	return _mm_slli_epi64(_mm_loadu_si128((const __m128i *)at), 7 - bit);
}

/*
 * Returns a bit for each byte of @window that needs a closer look if a packet begins there. The
 * others can be stepped over a byte at a time: PAD, short TNT, and a CYC that has one byte, or
 * whose next byte has bit 0 clear and is not PT_EXTENDED.
 */
static uint64_t find_stops(const unsigned char *window)
{
	uint64_t stops = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < WINDOW; i += sizeof(__m128i)) {
		const unsigned char *at = window + i;
		__m128i next_stops = bit_at_top(at + 1, 0) | equal_bytes(at + 1, PT_EXTENDED);
		__m128i plain_cyc = bit_at_top(at, 1) & ~(bit_at_top(at, 2) & next_stops);

		stops |= (uint64_t)_mm_movemask_epi8((bit_at_top(at, 0) & ~plain_cyc) |
						     equal_bytes(at, PT_EXTENDED)) << i;
	}
	return stops;
}

/*
 * Takes the common packets, of which nearly all of a real trace consists, and returns their total
 * size. They come in no order that a branch predictor could learn, so the loop does not branch on
 * a packet's kind, except to stop at a rare one.
 */
static size_t take_common_packets(struct pt_clock *clock, const unsigned char *buf, size_t len)
{
	const unsigned char *window = buf;
	struct pt_clock now = *clock;

	for (size_t at; buf + len - window > WINDOW + PT_MAX_PACKET; window += MAX(at, WINDOW)) {
		uint64_t stops = find_stops(window);

		for (at = 0; stops;) {
			const unsigned char *packet = window + (unsigned int)__builtin_ctzll(stops);
			size_t size = pt_odd_sizes[packet[0]];
			bool is_mtc = packet[0] == PT_MTC;
			uint8_t periods = (packet[1] - now.last_mtc) * is_mtc;

			if (!size || packet[0] == PT_TSC || is_mtc > now.has_mtc) {
				*clock = now;
				return packet - buf;
			}
			now.periods += periods;
			now.last_mtc += periods;
			at = packet - window + size;
			/* This clears the lowest bit, and those of the packet's other bytes. */
			stops &= -((stops & -stops) << size);
		}
	}
	*clock = now;
	return window - buf;
}

static void walk(struct pt_scan *scan, const unsigned char *buf, size_t len)
{
	size_t at = 0;

	while (at < len) {
		int size;

		if (!scan->on_packet) {
			at += hunt(scan, buf[at]);
		} else if (scan->stump_len) {
			at += grow_stump(scan, buf + at, len - at);
		} else {
			if (!scan->item_size)
				at += take_common_packets(&scan->clock, buf + at, len - at);
			size = take_packet(scan, buf + at, len - at);
			if (!size)
				at += grow_stump(scan, buf + at, len - at);
			else if (size > 0)
				at += size;
		}
	}
}

void pt_scan_feed(struct pt_scan *scan, const unsigned char *buf, size_t len)
{
	size_t from = pt_last_psb(buf, len);

	if (from == len)
		from = 0;
	else
		*scan = (struct pt_scan){ .position = scan->position, .clock = scan->clock,
					  .on_packet = true };
	walk(scan, buf + from, len - from);
	scan->position += len;
}

static bool window_has_candidate(const unsigned char *window)
{
	__m128i found = _mm_setzero_si128();

#pragma GCC unroll 4
	for (const unsigned char *at = window; at < window + WINDOW; at += sizeof(__m128i))
		found |= equal_bytes(at - 1, PT_EXTENDED) & equal_bytes(at, PT_EXT_OVF);
	return _mm_movemask_epi8(found);
}

/*
 * The next F3 at or after @at that may be the second byte of an OVF; @len if there is
 * none. Every byte of a trace passes through here. F3 alone is too common for memchr().
 */
static size_t next_candidate(const unsigned char *buf, size_t len, size_t at)
{
	if (!at && len && buf[0] == PT_EXT_OVF)
		return 0;
	at = MAX(at, 1);
	while (at + WINDOW <= len && !window_has_candidate(buf + at))
		at += WINDOW;
	for (; at < len; at++)
		if (pt_is_extended(buf + at - 1, PT_EXT_OVF))
			return at;
	return len;
}

bool pt_may_overflow(const unsigned char *buf, size_t len)
{
	return next_candidate(buf, len, 0) < len;
}

void pt_scan_overflows(struct pt_scan *scan, const unsigned char *buf, size_t len,
		       pt_overflow_fn *found, void *context)
{
	size_t fed = 0, at;

	while ((at = next_candidate(buf, len, fed)) < len) {
		pt_scan_feed(scan, buf + fed, at - fed);
		if (!scan->on_packet && scan->psb_run > PT_PSB_SIZE)
			hunt(scan, PT_EXT_OVF);
		/*
		 * By erratum SKD007 an OVF can cut a CYC short. The OVF's first byte was then
		 * taken for the CYC's second, so it is put back.
		 */
		if (scan->after_short_cyc)
			scan->stump[scan->stump_len++] = PT_EXTENDED;
		if (scan->stump_len == 1 && scan->stump[0] == PT_EXTENDED)
			found(context, scan->position - 1, &scan->clock);
		pt_scan_feed(scan, buf + at, 1);
		fed = at + 1;
	}
	pt_scan_feed(scan, buf + fed, len - fed);
}

size_t pt_next_tsc(const unsigned char *buf, size_t len, uint64_t *tsc)
{
	struct pt_scan scan = PT_SCAN_AT_PACKET;
	size_t at = 0;

	while (at < len) {
		int size = take_packet(&scan, buf + at, len - at);

		if (size <= 0 || scan.clock.tsc)
			break;
		at += size;
	}
	*tsc = scan.clock.tsc;
	return at;
}

size_t pt_without_stump(const unsigned char *buf, size_t len)
{
	struct pt_scan scan = { 0 };

	pt_scan_feed(&scan, buf, len);
	return len - scan.stump_len;
}
