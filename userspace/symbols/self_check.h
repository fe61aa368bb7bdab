/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the cryptographic modules that hash their own code in memory, and end
 * the program if it differs.
 */
#ifndef PTCAP_SYMBOLS_SELF_CHECK_H
#define PTCAP_SYMBOLS_SELF_CHECK_H

#include "symbols/binary.h"

/* These are link-time addresses, and @end is the first that lies outside. */
struct address_range {
	uint64_t start, end;
};

/* Returns a range that covers all such code in @binary. It is empty if there is none. */
struct address_range self_checked_code(const struct binary *binary);

#endif
