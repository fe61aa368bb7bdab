// SPDX-License-Identifier: GPL-2.0
#include "probes/call_sites.h"

#include <stdlib.h>

#include "probes/exits.h"
#include "probes/functions.h"
#include "util/array.h"

/* Tells whether a jump to @target comes to the probe of one of @functions, which are at @probes. */
static bool leads_to_entry(const struct site *target, const struct sites *functions,
			   const struct site *probes)
{
	for (size_t i = 0; i < functions->count; i++) {
		/* Go jumps to the start only before it has passed the probe. */
		const struct site *first = site_is_go(&probes[i]) ? &probes[i] : &functions->sites[i];

		if (first->binary == target->binary && first->address <= target->address &&
		    target->address <= probes[i].address)
			return true;
	}
	return false;
}

static bool add_exits(const struct site *function, const struct sites *functions,
		      const struct site *probes, struct call_sites *sites)
{
	struct binary *binary = function->binary;
	struct exits exits;
	bool found = exits_find(binary, binary_address_of(binary, function->address), &exits);

	for (size_t i = 0; found && i < exits.nr_returns; i++) {
		struct site site = site_at(binary, exits.returns[i].address);

		sites_add(exits.returns[i].shared ? &sites->shared_exits : &sites->own_exits, &site);
	}
	for (size_t i = 0; found && !sites->reenters && i < exits.nr_targets; i++) {
		struct site target = site_at(binary, exits.targets[i]);

		sites->reenters = leads_to_entry(&target, functions, probes);
	}
	exits_free(&exits);
	return found;
}

/* One of several functions may jump to another. Each return gets one probe all the same. */
static void drop_own_from_shared(struct call_sites *sites)
{
	struct sites *shared = &sites->shared_exits;
	size_t kept = 0;

	for (size_t i = 0; i < shared->count; i++)
		if (!sites_have(&sites->own_exits, &shared->sites[i]))
			shared->sites[kept++] = shared->sites[i];
	shared->count = kept;
}

void call_sites_find(const struct sites *functions, struct call_sites *sites)
{
	size_t size = functions->count * sizeof(struct site);
	struct site *probes = xmemdup(functions->sites, size, size);

	*sites = (struct call_sites){ 0 };
	/* This cannot fail, since find_functions() has tried it. */
	for (size_t i = 0; i < functions->count; i++)
		move_to_entry_probe(&probes[i]);
	for (size_t i = 0; i < functions->count; i++) {
		bool found = add_exits(&functions->sites[i], functions, probes, sites);

		sites_add(found ? &sites->entries : &sites->entries_without_exits, &probes[i]);
		sites->reenters |= !found;
	}
	drop_own_from_shared(sites);
	free(probes);
}

void call_sites_free(struct call_sites *sites)
{
	free(sites->entries.sites);
	free(sites->entries_without_exits.sites);
	free(sites->own_exits.sites);
	free(sites->shared_exits.sites);
}
