/* SPDX-License-Identifier: GPL-2.0 */
/* Comparing the name that a user typed with the names of symbols. */
#ifndef PTCAP_SYMBOLS_MATCH_H
#define PTCAP_SYMBOLS_MATCH_H

#include "symbols/table.h"

#define MAX_SUGGESTIONS 5

/* A better match hides all worse ones. */
enum match {
	MATCH_NONE,
	/* Without its scope or template arguments, or a copy that the compiler specialised */
	MATCH_PARTIAL,
	MATCH_SUPERSEDED,
	/* Demangled, with or without its parameters */
	MATCH_DEMANGLED,
	MATCH_EXACT,
};

struct suggestions {
	struct suggestion {
		char *name;
		unsigned int distance;
	} nearest[MAX_SUGGESTIONS];
	size_t count;
};

/* @name as its language writes it, to be freed. */
char *symbol_demangle(const char *name);

/* Whether this is the rarely run part of a function, which is jumped to and not called */
bool symbol_is_cold_part(const struct symbol *symbol);

enum match symbol_match(const struct symbol *symbol, const char *typed);

/* Keep the names of @table that are nearest to @typed. @suggestions starts zeroed. */
void suggestions_collect(struct suggestions *suggestions, const struct symbol_table *table,
			 const char *typed);

/* A further line for a message, or "", to be freed. Empties @suggestions. */
char *suggestions_finish(struct suggestions *suggestions);

#endif
