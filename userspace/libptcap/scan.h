/* SPDX-License-Identifier: GPL-2.0 */
/* Following a stream that arrives in pieces: where its packets end, and where it overflowed. */
#ifndef PTCAP_LIBPTCAP_SCAN_H
#define PTCAP_LIBPTCAP_SCAN_H

#include "libptcap/packet.h"

/* The time, as far as the timing packets have told it */
struct pt_clock {
	uint64_t tsc;		/* of the last TSC packet; 0 before the first */
	/* From the TMA packet that came with that TSC */
	bool has_tma;
	uint16_t ctc, fast_counter;
	/*
	 * The first and last payloads of the MTC packets since that TSC, and the periods between
	 * them
	 */
	bool has_mtc;
	uint8_t first_mtc, last_mtc;
	uint64_t periods;
};

/*
 * The state of a scan. Zero it at the start of a stream and after each gap. Pieces may be of any
 * size, and may split packets.
 */
struct pt_scan {
	/* The stump: the last bytes fed, if they begin a packet that has not ended yet */
	unsigned char stump[PT_MAX_PACKET];
	size_t stump_len;

	uint64_t position;	/* bytes fed */
	struct pt_clock clock;

	/* private */
	bool on_packet;		/* a PSB was seen, and no bad packet since */
	size_t psb_run;		/* until then: the last bytes that look like a PSB */
	int item_size;		/* of the BIP packets in this block; 0 outside of one */
	bool after_short_cyc;	/* the last packet was a CYC whose second byte may begin an OVF */
};

/* Start with this for a piece that is known to begin with a packet. */
#define PT_SCAN_AT_PACKET ((struct pt_scan){ .on_packet = true })

/* Feed a piece. This reads it only from its last PSB on, however long it is. */
void pt_scan_feed(struct pt_scan *scan, const unsigned char *buf, size_t len);

/* Tells quickly whether @buf has the bytes of an OVF packet, which may also be a payload's. */
bool pt_may_overflow(const unsigned char *buf, size_t len);

/* @position is that of the packet's first byte. */
typedef void pt_overflow_fn(void *context, uint64_t position, const struct pt_clock *clock);

/* As pt_scan_feed(), but read it all, and call @found for each OVF packet that ends in it. */
void pt_scan_overflows(struct pt_scan *scan, const unsigned char *buf, size_t len,
		       pt_overflow_fn *found, void *context);

/*
 * The offset of the first TSC packet in @buf, which begins with a packet. If there is
 * none, *@tsc is 0, and the offset is of the place where the search had to end.
 */
size_t pt_next_tsc(const unsigned char *buf, size_t len, uint64_t *tsc);

/* @len less the stump at the end of @buf, for bytes that are all in one piece. */
size_t pt_without_stump(const unsigned char *buf, size_t len);

#endif
