/* SPDX-License-Identifier: GPL-2.0 */
/* Telling by content how two snapshots of one stream overlap. */
#ifndef PTCAP_LIBPTCAP_OVERLAP_H
#define PTCAP_LIBPTCAP_OVERLAP_H

#include "libptcap/libptcap.h"

enum pt_relation {
	/* A is the earlier snapshot and B the later. Up to PT_LEADS_IN, they share bytes. */
	PT_CONTINUES,		/* B goes on past the end of A */
	PT_INSIDE,		/* B holds nothing that A does not */
	PT_LEADS_IN,		/* B begins before A, and ends inside it */

	PT_NO_TRACE,		/* B has no whole PSB+ */
	PT_APART,		/* they share no PSB+ */
	PT_AMBIGUOUS,		/* PSB blocks repeat, and several alignments fit */
	PT_OLDER,		/* by their TSCs, B ends before A begins */
	PT_CONFLICT,		/* by their TSCs they overlap, but the bytes differ */
	PT_NR_RELATIONS
};

struct pt_overlap {
	enum pt_relation relation;
	size_t first_psb;	/* of B */
	size_t start;		/* what intel_pt_find_overlap() returns, as an offset */
	size_t psb_a, psb_b;	/* where each has the first PSB that they share, if they do */
};

/* This is the search of intel_pt_find_overlap(), with its findings in full. */
struct pt_overlap pt_find_overlap(const unsigned char *buf_a, size_t len_a,
				  const unsigned char *buf_b, size_t len_b,
				  bool have_tsc, bool ooo_tsc);

#endif
