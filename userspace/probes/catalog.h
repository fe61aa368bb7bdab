/* SPDX-License-Identifier: GPL-2.0 */
/* The functions and USDT probes of a file, judged as they would be for a trigger. */
#ifndef PTCAP_PROBES_CATALOG_H
#define PTCAP_PROBES_CATALOG_H

#include "symbols/resolver.h"

struct catalog_item {
	/* This is how a trigger names it: "shop::add(int)" or "usdt:PROVIDER:NAME". */
	char *name;
	/* The function, or NULL for a site of a USDT probe */
	const struct symbol *symbol;
	uint64_t offset;
	/* call:, span: and usdt: need @can_probe. slow:, stuck: and windows need @can_time. */
	bool can_probe, can_time;
	/* One line on why it cannot be probed, or why a function cannot be timed; or NULL */
	char *reason;
};

/*
 * Find what @pattern matches in a trigger and, unless it has a "*", every name that contains
 * it. Returns the count of @items: the functions by name, and then the USDT probes by name.
 */
size_t catalog_read(struct binary *binary, const char *pattern, struct catalog_item **items);
void catalog_free(struct catalog_item *items, size_t count);

#endif
