/* SPDX-License-Identifier: GPL-2.0 */
/* ToPA tables: finding the next output region, and checking the tables on the way. */
#ifndef MODEL_TOPA_H
#define MODEL_TOPA_H

#include "base.h"

#define TOPA_END	BIT(0)
#define TOPA_INT	BIT(2)
#define TOPA_STOP	BIT(4)
#define TOPA_SIZE	BITS(9, 6)
#define TOPA_BASE	BITS(51, 12)

#define TOPA_WATCHED_TABLES	8
#define TOPA_WATCHED_ENTRIES	512

struct region {
	u64 base, size;
	bool interrupt, stop;
};

/* A table as it was when tracing began. */
struct topa_copy {
	u64 address;
	size_t length;
	u64 entries[TOPA_WATCHED_ENTRIES];
};

struct topa {
	u64 table;
	u32 index;
	unsigned int nr_copies;
	struct topa_copy copies[TOPA_WATCHED_TABLES];
};

/* Reads the current entry, after following an END. Fails, with a violation, if it is invalid. */
bool topa_load(struct cpu *cpu, struct topa *topa, struct region *region);
/* A CPU may cache any entry, so none may change between these two calls. */
void topa_watch(struct topa *topa);
void topa_unwatch(struct cpu *cpu, struct topa *topa);

#endif
