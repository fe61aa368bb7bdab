/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the instances of a Rust generic apart, whose usual symbols differ only in a hash. */
#ifndef PTCAP_SYMBOLS_INSTANCE_H
#define PTCAP_SYMBOLS_INSTANCE_H

#include "symbols/binary.h"

/*
 * A name that means this function and no other of its kind, to be freed: as
 * "shop::total<u32>" if the file has debug information, or else with the hash.
 */
char *instance_name(struct binary *binary, const struct symbol *symbol);

#endif
