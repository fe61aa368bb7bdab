/* SPDX-License-Identifier: GPL-2.0 */
/* The pointers in a file's data, which some linkers leave as zeros for a relocation to fill in. */
#ifndef PTCAP_SYMBOLS_POINTERS_H
#define PTCAP_SYMBOLS_POINTERS_H

#include "symbols/binary.h"

/*
 * Read the section @name as 64-bit words, in which each pointer into the file is a
 * link-time address. Returns their count, which is 0 without such a section. Free @words.
 */
size_t pointers_read(const struct binary *binary, const char *name, uint64_t **words);

#endif
