/* SPDX-License-Identifier: GPL-2.0 */
/* Finding PSB packets, the only places where a decoder can begin. */
#ifndef PTCAP_LIBPTCAP_PSB_H
#define PTCAP_LIBPTCAP_PSB_H

#include "libptcap/packet.h"

/*
 * The offset of the first, or last, PSB in @buf; @len if there is none.
 *
 * A payload just before a PSB can look like more of it, so a PSB is the last 16
 * bytes of a run of its pattern. A run that may go on past @len does not count.
 */
size_t pt_first_psb(const unsigned char *buf, size_t len);
size_t pt_last_psb(const unsigned char *buf, size_t len);

/* The offset of the PSB that follows the one at offset @psb; @len if there is none. */
size_t pt_next_psb(const unsigned char *buf, size_t len, size_t psb);

/* What the packets from a PSB to its PSBEND, known as PSB+, tell. */
struct pt_psb_plus {
	size_t size;		/* 0 if it is cut off */
	size_t tsc_end;		/* the offset just past its TSC packet; 0 if it has none */
	uint64_t tsc;
};

/* @buf begins with a PSB. */
struct pt_psb_plus pt_read_psb_plus(const unsigned char *buf, size_t len);

/* The TSC in the first, or last, PSB+ that has one. Returns false if the trace has no TSC. */
bool pt_first_tsc(const unsigned char *buf, size_t len, uint64_t *tsc);
bool pt_last_tsc(const unsigned char *buf, size_t len, uint64_t *tsc);

#endif
