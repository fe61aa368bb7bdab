/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Debug information from .gnu_debugdata and from debuginfod servers, which only libdwfl can read.
 */
#ifndef PTCAP_REPORT_DEBUG_EXTRAS_H
#define PTCAP_REPORT_DEBUG_EXTRAS_H

#include "sideband/build_id.h"
#include "symbols/binary.h"

/* Add the functions of @binary's .gnu_debugdata, if it has one, to @table. */
void debug_extras_read_symbols(const struct binary *binary, struct symbol_table *table);

/*
 * Another handle of @binary, with the debug files that the servers in $DEBUGINFOD_URLS have for
 * @id. Returns NULL if they have none, or if the user has named no server.
 */
struct binary *debug_extras_fetch(const struct binary *binary, struct build_id id);

#endif
