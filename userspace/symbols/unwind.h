/* SPDX-License-Identifier: GPL-2.0 */
/* What a file's unwind tables say of its code. Stripping keeps them. Addresses are link-time ones. */
#ifndef PTCAP_SYMBOLS_UNWIND_H
#define PTCAP_SYMBOLS_UNWIND_H

#include "symbols/binary.h"

enum frame_state {
	FRAME_UNKNOWN,
	/* The stack pointer is at the return address, as it is on entry and before a return. */
	FRAME_NONE,
	FRAME_SET_UP,
};

/* Find the function, or the cold part of one, that holds @address. */
bool unwind_find_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *size);

enum frame_state unwind_frame_at(struct binary *binary, uint64_t address);

/* Tells whether signal handlers return to the code at @address. */
bool unwind_is_signal_frame(struct binary *binary, uint64_t address);

#endif
