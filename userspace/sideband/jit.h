/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The generated code that a snapshot runs through. Each stretch of it goes into the build-ID
 * cache as an ELF file, and an MMAP2 record puts that over the anonymous mapping.
 */
#ifndef PTCAP_SIDEBAND_JIT_H
#define PTCAP_SIDEBAND_JIT_H

#include "sideband/cache.h"
#include "sideband/history.h"
#include "sideband/jit_memory.h"

/* A snapshot copies no more generated code than this. */
#define MAX_JIT_BYTES (256 << 20)

/* Zero it, and set @wanted and @cache. */
struct jit {
	bool wanted;		/* if not, it only warns of such code, once */
	struct cache *cache;

	/* private */
	bool warned;
	struct jit_ranges known;	/* the anonymous code of each process */
	struct jit_ranges anyones;	/* the same addresses, merged over all processes */
	uint64_t *pages;	/* those of @anyones that a packet names */
	size_t nr_pages;
};

/* For each snapshot: begin, before anything is taken from @history; scan each trace; finish. */
void jit_begin(struct jit *jit, struct history *history);
void jit_scan(struct jit *jit, const unsigned char *trace, size_t len);

/* @records is the sideband for trace from @since on. This adds to it. */
void jit_finish(struct jit *jit, uint64_t since, struct records *records);

#endif
