/* SPDX-License-Identifier: GPL-2.0 */
/* Suggests similar names for one that was not found. */
#ifndef PTCAP_SYMBOLS_SUGGEST_H
#define PTCAP_SYMBOLS_SUGGEST_H

#include "symbols/table.h"

#define MAX_SUGGESTIONS 5

struct suggestions {
	struct suggestion {
		char *name;
		unsigned int distance;
	} nearest[MAX_SUGGESTIONS];
	size_t count;
};

/* Keep the names of @table that are nearest to @typed. @suggestions starts zeroed. */
void suggestions_collect(struct suggestions *suggestions, const struct symbol_table *table,
			 const char *typed);

/* A further line for a message, or "", to be freed. Empties @suggestions. */
char *suggestions_finish(struct suggestions *suggestions);

#endif
