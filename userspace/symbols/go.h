/* SPDX-License-Identifier: GPL-2.0 */
/* The table of functions that Go's runtime needs for itself, and that stripping therefore keeps. */
#ifndef PTCAP_SYMBOLS_GO_H
#define PTCAP_SYMBOLS_GO_H

#include "symbols/binary.h"

/* Add the Go functions of @binary to @table. Only 64-bit Go 1.18 and later is understood. */
void go_read_functions(const struct binary *binary, struct symbol_table *table);

#endif
