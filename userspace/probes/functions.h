/* SPDX-License-Identifier: GPL-2.0 */
/* Where a probe may go without harm to the target. */
#ifndef PTCAP_PROBES_FUNCTIONS_H
#define PTCAP_PROBES_FUNCTIONS_H

#include "symbols/code.h"
#include "symbols/resolver.h"

/* What is to be done with a function. Each asks more of it than the one before. */
enum function_use {
	/* The probe goes at the very place that was named. */
	USE_PLACE,
	/* Its calls are followed to their ends, so the place must be its entry. */
	USE_CALLS,
	/* It is the kernel's return probe, which replaces the return address. */
	USE_RETURN_PROBE,
};

/*
 * resolve_function(), which also refuses or warns if @use could break the
 * program. An IFUNC stands for all its variants, of which a process runs one.
 */
int find_functions(struct resolver *resolver, const char *name, const char *binary,
		   enum function_use use, struct sites *sites);

/* Finds the places as for USE_PLACE, and then applies move_to_entry_probe() to each. */
int find_entry_probes(struct resolver *resolver, const char *name, const char *binary,
		      struct sites *sites);

/* Returns the site of a link-time address. */
struct site site_at(struct binary *binary, uint64_t address);

bool site_is_go(const struct site *site);

/*
 * Find the first instruction from @address on that the kernel can probe. Returns
 * false if the stack pointer or the path of the thread could change before it.
 */
bool find_probe_place(struct binary *binary, uint64_t address, struct instruction *place);

/*
 * Move @site, if it is a function's entry, to where a probe is hit once for each call.
 * Returns false if there is no such place, and then @site must not be probed.
 */
bool move_to_entry_probe(struct site *site);

#endif
