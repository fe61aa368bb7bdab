/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The addresses that ptcap has been told of. To ask perf about both ends of each branch would
 * cost half as much as decoding does, so its answers are kept.
 */
#ifndef PTCAP_REPORT_DLFILTER_PLACES_H
#define PTCAP_REPORT_DLFILTER_PLACES_H

#include <perf/perf_dlfilter.h>
#include <stdio.h>

#include "report/wire.h"

#define NR_KNOWN_PAGES 1024

enum branch_end { END_FROM, END_TO };

/* Which file is mapped at an address, and the address less its offset in the file. */
struct placement {
	const char *file;
	uint64_t bias;
};

struct known_place {
	uint64_t address;
	struct placement placement;
	uint64_t function_start;
	uint32_t function_size;		/* 0 if it has no symbol */
	uint32_t slot;
};

struct known_page {
	uint64_t number, generation;
	int32_t pid;
	struct placement placement;
};

/* Starts zeroed. All is private. */
struct places {
	void *symbols;
	uint32_t nr_symbols;
	uint64_t generation;
	struct known_page pages[NR_KNOWN_PAGES];
	struct known_place slots[WIRE_NR_SLOTS];
};

static inline void put(const void *bytes, size_t size)
{
	fwrite_unlocked(bytes, 1, size, stdout);
}

/* One end of the branch in @sample. What ptcap does not know of it yet is sent. */
const struct known_place *places_find(struct places *places,
				      const struct perf_dlfilter_sample *sample,
				      enum branch_end end, void *context);

/* Mappings may have changed, so perf is asked again about each page. */
static inline void places_doubt(struct places *places)
{
	places->generation++;
}

void places_free(struct places *places);

#endif
