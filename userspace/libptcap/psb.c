// SPDX-License-Identifier: GPL-2.0
/*
 * A PSB is 02 82 eight times over, so it covers at least one of any series of
 * 8-byte words. The searches compare such words, and look closer only on a hit.
 */
#include "libptcap/psb.h"

#define WORD sizeof(uint64_t)

/* Bounds the work for each PSB. Hardware writes under 100 bytes, PADs included. */
#define MAX_PSB_PLUS 1024

/* With TSC on, a PSB+ lacks it only if an overflow or the end of the buffer cut it short. */
#define TSC_TRIES 3

struct run {
	size_t start, end;
};

static bool is_pattern(const unsigned char *at)
{
	uint64_t word;

	memcpy(&word, at, WORD);
	return word == 0x8202820282028202 || word == 0x0282028202820282;
}

static bool is_pair(const unsigned char *at)
{
	return at[0] == PT_EXTENDED && at[1] == PT_EXT_PSB;
}

/* The whole 02 82 pairs in and around the word at @at. */
static struct run find_run(const unsigned char *buf, size_t len, size_t at)
{
	struct run run;

	run.start = run.end = at + (buf[at] != PT_EXTENDED);
	while (run.start >= 2 && is_pair(buf + run.start - 2))
		run.start -= 2;
	while (run.end + 2 <= len && is_pair(buf + run.end))
		run.end += 2;
	return run;
}

static bool ends_in_psb(const unsigned char *buf, size_t len, struct run run)
{
	if (run.end == len || (run.end + 1 == len && buf[run.end] == PT_EXTENDED))
		return false;
	return run.end - run.start >= PT_PSB_SIZE;
}

size_t pt_first_psb(const unsigned char *buf, size_t len)
{
	for (size_t at = 0; at + WORD <= len; at += WORD) {
		struct run run;

		if (!is_pattern(buf + at))
			continue;
		run = find_run(buf, len, at);
		if (ends_in_psb(buf, len, run))
			return run.end - PT_PSB_SIZE;
		at = run.end - WORD + 1;
	}
	return len;
}

size_t pt_last_psb(const unsigned char *buf, size_t len)
{
	for (size_t end = len; end >= WORD; end -= WORD) {
		struct run run;

		if (!is_pattern(buf + end - WORD))
			continue;
		run = find_run(buf, len, end - WORD);
		if (ends_in_psb(buf, len, run))
			return run.end - PT_PSB_SIZE;
		end = run.start + WORD;
	}
	return len;
}

size_t pt_next_psb(const unsigned char *buf, size_t len, size_t psb)
{
	size_t from = psb + PT_PSB_SIZE;

	return from + pt_first_psb(buf + from, len - from);
}

struct pt_psb_plus pt_read_psb_plus(const unsigned char *buf, size_t len)
{
	struct pt_psb_plus plus = { 0 };
	size_t at = PT_PSB_SIZE;

	while (at < MAX_PSB_PLUS) {
		const unsigned char *packet = buf + at;
		int size = at < len ? pt_packet_size(packet, len - at) : 0;

		if (!size)
			return plus;
		/* Damage: these have no place in PSB+. */
		if (size < 0 || pt_is_short_tnt(packet) || pt_is_extended(packet, PT_EXT_PSB))
			break;
		at += size;
		if (packet[0] == PT_TSC) {
			plus.tsc_end = at;
			plus.tsc = pt_tsc_value(packet);
		}
		/* An overflow ends PSB+ too, and may have swallowed the PSBEND. */
		if (pt_is_extended(packet, PT_EXT_PSBEND) || pt_is_extended(packet, PT_EXT_OVF))
			break;
	}
	plus.size = at;
	return plus;
}

static bool read_tsc(const unsigned char *psb, size_t len, uint64_t *tsc)
{
	struct pt_psb_plus plus = pt_read_psb_plus(psb, len);

	*tsc = plus.tsc;
	return plus.tsc_end;
}

bool pt_first_tsc(const unsigned char *buf, size_t len, uint64_t *tsc)
{
	size_t at = pt_first_psb(buf, len);

	for (int tries = 0; tries < TSC_TRIES && at < len; tries++) {
		if (read_tsc(buf + at, len - at, tsc))
			return true;
		at = pt_next_psb(buf, len, at);
	}
	return false;
}

bool pt_last_tsc(const unsigned char *buf, size_t len, uint64_t *tsc)
{
	size_t end = len, at;

	for (int tries = 0; tries < TSC_TRIES && (at = pt_last_psb(buf, end)) < end; tries++) {
		if (read_tsc(buf + at, len - at, tsc))
			return true;
		end = at;
	}
	return false;
}
