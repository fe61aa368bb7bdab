/* SPDX-License-Identifier: GPL-2.0 */
/* From the names that a user types to places in files and in the kernel. */
#ifndef PTCAP_SYMBOLS_RESOLVER_H
#define PTCAP_SYMBOLS_RESOLVER_H

#include "symbols/binary.h"
#include "symbols/scope.h"

#define KERNEL_BINARY "kernel"

/* For perf's "#n": any, but then it must be the only one; the global one; or from 1, the nth */
#define OCCURRENCE_ONLY (-1)
#define OCCURRENCE_GLOBAL 0

/* Its pointers are valid until resolver_free(). */
struct site {
	/* NULL for the kernel */
	struct binary *binary;
	/* An offset in the file, or a kernel address (0 if the kernel hides it) */
	uint64_t address;
	/* The function that holds it, if known */
	const struct symbol *symbol;
	/* The file offset of a USDT probe's semaphore, or 0 */
	uint64_t semaphore;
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
 * one site only if the target's processes run different files.
 */
int resolve_function(struct resolver *resolver, const char *name, const char *binary,
		     struct sites *sites);

/* Find all the sites of a USDT probe. */
int resolve_usdt(struct resolver *resolver, const char *provider, const char *name,
		 const char *binary, struct sites *sites);

/* The file called @name by the first process that has one; NULL for KERNEL_BINARY. */
int resolve_binary(struct resolver *resolver, const char *name, struct binary **binary);

/* The symbols of @binary, or with NULL of the kernel */
int resolve_table(struct resolver *resolver, struct binary *binary,
		  const struct symbol_table **table);

/* One symbol of @binary or the kernel, for an address filter */
int resolve_symbol(struct resolver *resolver, struct binary *binary, const char *name,
		   int occurrence, struct site *site);

#endif
