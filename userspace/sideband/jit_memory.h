/* SPDX-License-Identifier: GPL-2.0 */
/* Finding and copying the generated code of a process that runs on meanwhile. */
#ifndef PTCAP_SIDEBAND_JIT_MEMORY_H
#define PTCAP_SIDEBAND_JIT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A range is a stretch of anonymous memory that is executable, or has been. */
struct jit_range {
	uint32_t pid;
	uint64_t start, end;
	bool reached;		/* the trace runs through it, or may */
	unsigned char *code;	/* NULL until it is copied */
};

/* A list of ranges, in order of address */
struct jit_ranges {
	struct jit_range *items;
	size_t count;
};

/* Tells whether a mapping with that name, in a perf record or in /proc, has no file to copy. */
bool jit_is_anonymous(const char *name);

/* The one that holds @address, or NULL. The ranges do not overlap. */
struct jit_range *jit_ranges_find(const struct jit_ranges *ranges, uint64_t address);

/* Add to @used the parts of @known, all of one process, that have pages. Or returns -errno. */
int jit_ranges_in_use(const struct jit_ranges *known, struct jit_ranges *used);

/*
 * Copy the ranges that are reached, and those that their direct branches lead to, which no packet
 * names. The bytes are taken off *@budget. Returns 0 or -errno; -EFBIG if some did not fit.
 */
int jit_ranges_copy(struct jit_ranges *used, uint64_t *budget);

void jit_ranges_free(struct jit_ranges *ranges);

#endif
