/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Source lines and inlined functions, from a binary's DWARF. A unit is read when the trace first
 * enters it, and so is each function. A stripped Go program has lines alone, from Go's own table.
 * All addresses are offsets in the file.
 */
#ifndef PTCAP_REPORT_DEBUG_INFO_H
#define PTCAP_REPORT_DEBUG_INFO_H

#include "symbols/binary.h"

struct source {
	const char *file;	/* NULL if it is not known */
	unsigned int line;
};

/* One copy of a function that the compiler has put into another */
struct inlining {
	struct inlining *outer;		/* NULL if it lies right in a function that was called */
	unsigned int depth;		/* from 1 */
	const char *symbol;
	struct source declared, called;

	/* These are for spots.c. */
	struct function *function;
	uint32_t call_spot;
};

struct debug_info;

/* Returns NULL if there is none. All that comes from it lasts as long as it and @binary do. */
struct debug_info *debug_info_open(struct binary *binary);
void debug_info_close(struct debug_info *info);

struct source debug_info_line(struct debug_info *info, uint64_t offset);

/* Where the function that holds @offset is declared */
struct source debug_info_declaration(struct debug_info *info, uint64_t offset);

/* The innermost inlining at @offset, or NULL. */
struct inlining *debug_info_inlining(struct debug_info *info, uint64_t offset);

#endif
