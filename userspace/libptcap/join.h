/* SPDX-License-Identifier: GPL-2.0 */
/* Joining successive snapshots into one stream. */
#ifndef PTCAP_LIBPTCAP_JOIN_H
#define PTCAP_LIBPTCAP_JOIN_H

#include <stdint.h>

#include "libptcap/overlap.h"

/* Where a stream goes. Both return 0, or an error that is passed on. */
struct pt_sink {
	int (*write)(struct pt_sink *sink, const unsigned char *buf, size_t len);
	/* What was written ends with a whole packet, and what follows begins with a PSB. */
	int (*gap)(struct pt_sink *sink);
};

/* Written at a gap, this OVF packet keeps a decoder from running across it. */
#define PT_GAP_MARKER ((const unsigned char *)"\x02\xf3")
#define PT_GAP_MARKER_SIZE 2

struct pt_joiner {
	struct pt_sink *sink;
	bool have_tsc, ooo_tsc;

	/*
	 * The snapshot that reaches furthest. Where it ends depends on the next one,
	 * so it must stay readable for as long as this points to it.
	 */
	const unsigned char *held;

	/* private */
	size_t held_len;
	size_t unwritten;	/* the PSB of @held at which the output goes on */
	uint64_t since_gap;	/* bytes written */
};

struct pt_joint {
	/* The first snapshot counts as PT_CONTINUES. */
	enum pt_relation relation;
	/* So many bytes from a PSB on are older than the unbroken trace which they lead into. */
	uint64_t too_early;
};

int pt_joiner_add(struct pt_joiner *joiner, const unsigned char *buf, size_t len,
		  struct pt_joint *joint);
int pt_joiner_finish(struct pt_joiner *joiner);

/* Why the snapshot could not be joined, if that is not simply a lap of the ring; else NULL. */
const char *pt_joint_problem(const struct pt_joint *joint);

#endif
