/* SPDX-License-Identifier: GPL-2.0 */
/* From the names that a user types to places in files and in the kernel. */
#ifndef PTCAP_SYMBOLS_RESOLVER_H
#define PTCAP_SYMBOLS_RESOLVER_H

#include "symbols/program.h"
#include "symbols/scope.h"

#define KERNEL_BINARY "kernel"
/* A name with "*" can stand for this many functions. */
#define MAX_WILDCARD_MATCHES 1000

/* perf's "#n" picks the only symbol of a name, the global one, or from 1 on the nth. */
#define OCCURRENCE_ONLY (-1)
#define OCCURRENCE_GLOBAL 0

/* Its pointers are valid until resolver_free(). */
struct site {
	/* The file that has the site, or NULL for the kernel. */
	struct binary *binary;
	/* An offset in the file, or a kernel address (0 if the kernel hides it) */
	uint64_t address;
	/* The function that holds the site, if that is known. */
	const struct symbol *symbol;
	/* This is the file offset of a USDT probe's semaphore, or 0. */
	uint64_t semaphore;
	/* The probe comes after the function's entry, and a register with an argument has changed. */
	bool arguments_lost;
};

/* Starts zeroed. The array is to be freed. */
struct sites {
	struct site *sites;
	size_t count;
};

struct resolver;

struct resolver *resolver_new(const struct symbol_scope *scope);
void resolver_free(struct resolver *resolver);

/*
 * Find a function, named by a symbol or as 0xOFFSET, in @binary or, if that is
 * NULL, in the target's executable and then its libraries. There is more than
 * one site if a "*" in @name stands for several, or if the target's processes
 * run different files. The site of an IFUNC is the code that chooses a variant.
 */
int resolve_function(struct resolver *resolver, const char *name, const char *binary,
		     struct sites *sites);

bool sites_have(const struct sites *sites, const struct site *site);

/* Add @site, unless @sites has its place already. */
void sites_add(struct sites *sites, const struct site *site);

/* Find all the sites of a USDT probe. */
int resolve_usdt(struct resolver *resolver, const char *provider, const char *name,
		 const char *binary, struct sites *sites);

/* The file called @name by the first process that has one; NULL for KERNEL_BINARY. */
int resolve_binary(struct resolver *resolver, const char *name, struct binary **binary);

/*
 * Add the files that may have the code of the library @name: for each process its own copy,
 * and its executable, in case that was linked statically. Only their @binary is set.
 */
void resolve_libraries(struct resolver *resolver, const char *name, struct sites *files);

/* Returns the files that have been opened to look for names. */
const struct binary_set *resolver_files(struct resolver *resolver);

/* Finds the symbols of @binary, or with NULL those of the kernel. */
int resolve_table(struct resolver *resolver, struct binary *binary,
		  const struct symbol_table **table);

/* Finds one symbol of @binary or the kernel, for an address filter. */
int resolve_symbol(struct resolver *resolver, struct binary *binary, const char *name,
		   int occurrence, struct site *site);

#endif
