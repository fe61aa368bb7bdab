/* SPDX-License-Identifier: GPL-2.0 */
/* Joining successive snapshots into one stream. */
#ifndef PTCAP_LIBPTCAP_JOIN_H
#define PTCAP_LIBPTCAP_JOIN_H

#include <stdint.h>

#include "libptcap/overlap.h"

/* Takes the joined stream. Its functions return 0, or an error that the joiner passes on. */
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
	 * The snapshot that reaches furthest. How much of it is written depends on the next
	 * snapshot, so the caller must keep it readable for as long as @held points to it.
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
	/*
	 * The number of bytes, from the snapshot's first PSB on, that were not written because
	 * they belong before the start of the output or before its last gap.
	 */
	uint64_t too_early;
};

int pt_joiner_add(struct pt_joiner *joiner, const unsigned char *buf, size_t len,
		  struct pt_joint *joint);
int pt_joiner_finish(struct pt_joiner *joiner);

/* Why the snapshot could not be joined, if that is not simply a lap of the ring; else NULL. */
const char *pt_joint_problem(const struct pt_joint *joint);

#endif
