/* SPDX-License-Identifier: GPL-2.0 */
/* Comparing the name that a user typed with the names of symbols. */
#ifndef PTCAP_SYMBOLS_MATCH_H
#define PTCAP_SYMBOLS_MATCH_H

#include "symbols/table.h"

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

/* @name as its language writes it, to be freed. */
char *symbol_demangle(const char *name);

/* The same without parameters, or NULL if @name is not mangled. */
char *symbol_bare_name(const char *name);

/* Whether this is the rarely run part of a function, which is jumped to and not called */
bool symbol_is_cold_part(const struct symbol *symbol);

enum match symbol_match(const struct symbol *symbol, const char *typed);

#endif
