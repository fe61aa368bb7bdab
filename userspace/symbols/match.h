/* SPDX-License-Identifier: GPL-2.0 */
/* Comparing the name that a user typed with the names of symbols. */
#ifndef PTCAP_SYMBOLS_MATCH_H
#define PTCAP_SYMBOLS_MATCH_H

#include "symbols/table.h"

/* A better match hides all worse ones. */
enum match {
	MATCH_NONE,
	/* With each "*" taken for any text. Only then can a name mean several functions. */
	MATCH_WILDCARD,
	/*
	 * The name lacks its scope or template arguments, or is of a copy that the compiler
	 * specialised.
	 */
	MATCH_PARTIAL,
	MATCH_SUPERSEDED,
	/* The name is demangled, with or without its parameters. */
	MATCH_DEMANGLED,
	MATCH_EXACT,
};

/* @name as its language writes it, to be freed. */
char *symbol_demangle(const char *name);

/* The same without parameters, or NULL if @name is not mangled. */
char *symbol_bare_name(const char *name);

/* A Rust function's name with the hash that ends its symbol, or NULL if it has none. */
char *symbol_hashed_name(const char *name);

/* Tells whether @typed is the demangled @name, with or without some of its outer scopes. */
bool symbol_name_is(const char *name, const char *typed);

/* Tells whether this is the rarely run part of a function, which is jumped to and not called. */
bool symbol_is_cold_part(const struct symbol *symbol);

enum match symbol_match(const struct symbol *symbol, const char *typed);

#endif
