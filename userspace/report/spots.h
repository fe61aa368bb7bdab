/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spot is one instruction of a binary, wherever that is mapped. Spots are known by their numbers,
 * and 0 is none. Their source lines are looked up only when they are asked for.
 */
#ifndef PTCAP_REPORT_SPOTS_H
#define PTCAP_REPORT_SPOTS_H

#include "report/functions.h"

struct spot {
	struct function *function;	/* the one that was called, and not one inlined in it */
	uint64_t offset;		/* in the file */
	struct inlining *inlining;	/* the innermost, or NULL */
	uint64_t self_ns;		/* the time that the focus spent there */

	/* private */
	uint32_t number;
	bool has_source;
	struct source source;
};

/* Starts zeroed. */
struct spots {
	struct spot **all;		/* from number 1 on */
	size_t count;

	/* private */
	struct htab *table;
};

/* Inlined functions are added to @functions as they are met. */
uint32_t spots_add(struct spots *spots, struct functions *functions, struct function *function,
		   uint64_t offset);

static inline struct spot *spot_at(const struct spots *spots, uint32_t number)
{
	return number ? spots->all[number - 1] : NULL;
}

struct source spot_source(const struct spots *spots, uint32_t number);

void spots_free(struct spots *spots);

#endif
