/* SPDX-License-Identifier: GPL-2.0 */
/* The table of functions that Go's runtime needs for itself, and that stripping therefore keeps. */
#ifndef PTCAP_SYMBOLS_GO_H
#define PTCAP_SYMBOLS_GO_H

#include "symbols/binary.h"

/* Add the Go functions of @binary to @table. Only 64-bit Go 1.18 and later is understood. */
void go_read_functions(const struct binary *binary, struct symbol_table *table);

/*
 * Opens the source lines in Go's table. Returns NULL if there are none; free() the result
 * before @binary is closed.
 */
struct go_lines *go_lines_open(const struct binary *binary);

/* The line of the code at a file offset, which may be an inlined function's; 0 if it has none. */
unsigned int go_lines_find(const struct go_lines *lines, uint64_t offset, const char **file);

#endif
