// SPDX-License-Identifier: GPL-2.0
/*
 * An OVF packet has no time. The overflow began after the last timing packet before it, and had
 * ended by the next TSC packet. An MTC cannot tell the end, since its eight bits may have wrapped
 * any number of times meanwhile.
 */
#include "perfdata/overflows.h"

#include <sys/param.h>

#define TMA_CTC_BITS 16
/* A piece can be a whole ring, so it is searched and released in parts of this size. */
#define MAX_RESIDENT (4 << 20)

/* The TSC at the last timing packet (SDM vol. 3, "Estimating TSC within Intel PT") */
static uint64_t last_tsc(const struct trace_timing *timing, const struct pt_clock *clock)
{
	const uint64_t *info = timing->pt_info, mask = info[PT_INFO_MTC_FREQ_BITS];
	uint64_t shift = mask ? (timing->config & mask) >> __builtin_ctzll(mask) : TMA_CTC_BITS;
	uint64_t periods, ticks;

	if (!clock->tsc || !clock->has_tma || !clock->has_mtc || shift >= TMA_CTC_BITS ||
	    !info[PT_INFO_TSC_CTC_D])
		return clock->tsc;
	/* The first MTC is compared with as many of its bits as the TMA has. */
	periods = (clock->first_mtc - (clock->ctc >> shift)) &
		  ((1U << MIN(8, TMA_CTC_BITS - shift)) - 1);
	ticks = (periods + clock->periods) << shift;
	ticks -= MIN(ticks, clock->ctc & ((1U << shift) - 1));
	ticks = ticks * info[PT_INFO_TSC_CTC_N] / info[PT_INFO_TSC_CTC_D];
	return clock->tsc + ticks - MIN(ticks, clock->fast_counter);
}

/*
 * Returns the first TSC after @from in this piece. The result is kept for the other overflows that
 * precede that TSC, so no byte is searched twice.
 */
static uint64_t next_tsc(struct overflow_finder *finder, uint64_t from)
{
	if (from > finder->searched_to)
		finder->searched_to = from + pt_next_tsc(finder->piece + (from - finder->piece_start),
							 finder->piece_end - from,
							 &finder->next_tsc);
	return finder->next_tsc;
}

static void found_packet(void *context, uint64_t position, const struct pt_clock *clock)
{
	struct overflow_finder *finder = context;
	const struct trace_timing *timing = &finder->timing;
	struct trace_gap gap = { .owner = finder->owner, .cause = PTCAP_GAP_HARDWARE_OVERFLOW,
				 .time = timing_time_of(timing, last_tsc(timing, clock)) };

	if (finder->measures && gap.time) {
		uint64_t end = timing_time_of(timing, next_tsc(finder, position + PT_OVF_SIZE));

		gap.duration_ns = end - MIN(end, gap.time);
	}
	finder->found(finder->context, &gap);
}

void overflows_feed(struct overflow_finder *finder, const unsigned char *buf, size_t len)
{
	finder->piece = buf;
	finder->piece_start = finder->scan.position;
	finder->piece_end = finder->piece_start + len;
	finder->searched_to = 0;
	for (size_t part; len; buf += part, len -= part) {
		part = MIN(len, MAX_RESIDENT);
		pt_scan_overflows(&finder->scan, buf, part, found_packet, finder);
		if (finder->file)
			mapping_release(finder->file, buf, part);
	}
}

uint64_t overflows_break(struct overflow_finder *finder)
{
	uint64_t tsc = last_tsc(&finder->timing, &finder->scan.clock);

	finder->scan = (struct pt_scan){ 0 };
	return timing_time_of(&finder->timing, tsc);
}
