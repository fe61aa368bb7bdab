/* SPDX-License-Identifier: GPL-2.0 */
/* Telling by content how two snapshots of one stream overlap. */
#ifndef PTCAP_TRACE_OVERLAP_H
#define PTCAP_TRACE_OVERLAP_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns where the new data starts in @buf_b, or @buf_b + @len_b if it has none.
 * @consecutive tells whether that data directly continues @buf_a; if not, it
 * starts at a PSB. @have_tsc allows the use of TSC packets, and @ooo_tsc says that
 * they may be out of order.
 *
 * Pass the whole of the last snapshot as @buf_a, not only the part that was new.
 * If @buf_b has nothing new, keep @buf_a for the next call.
 */
unsigned char *intel_pt_find_overlap(unsigned char *buf_a, size_t len_a,
				     unsigned char *buf_b, size_t len_b,
				     bool have_tsc, bool *consecutive, bool ooo_tsc);

#endif
