/* SPDX-License-Identifier: GPL-2.0 */
/* Which functions a trigger may name, and where the probe for the entry of each goes. */
#ifndef PTCAP_PROBES_FUNCTIONS_H
#define PTCAP_PROBES_FUNCTIONS_H

#include "symbols/code.h"
#include "symbols/resolver.h"

/* What is to be done with a function */
enum function_use {
	/* The probe goes at the very place that was named. */
	USE_PLACE,
	/* The probe goes where move_to_entry_probe() puts it. */
	USE_ENTRY,
	/* Its calls are followed to their ends, so the place must be its entry. */
	USE_CALLS,
	/* It gets a uretprobe, which replaces the return address. */
	USE_RETURN_PROBE,
};

/*
 * Add @function to @sites if it is fit for @use, or else fail with the bare reason, as
 * place_check() does. An IFUNC adds all its variants, of which a process runs one.
 */
int function_admit(const struct site *function, enum function_use use, struct sites *sites);

/* resolve_function(), then function_admit(). It warns of the functions that a "*" leaves out. */
int find_functions(struct resolver *resolver, const char *name, const char *binary,
		   enum function_use use, struct sites *sites);

/* Finds the places as for USE_ENTRY, and then applies move_to_entry_probe() to each. */
int find_entry_probes(struct resolver *resolver, const char *name, const char *binary,
		      struct sites *sites);

/* Returns the site of a link-time address. */
struct site site_at(struct binary *binary, uint64_t address);

bool site_is_go(const struct site *site);

/*
 * Find the first instruction from @address on that place_check() clears. If the stack
 * pointer or the thread's path could change before that, this fails with -EOPNOTSUPP,
 * and @place is the instruction that is in the way. @place->changes_argument tells of
 * the instructions that were passed over.
 */
int find_probe_place(struct binary *binary, uint64_t address, struct instruction *place);

/* Move @site, if it is a function's entry, to where a probe is hit in each call. */
int move_to_entry_probe(struct site *site);

#endif
