/* SPDX-License-Identifier: GPL-2.0 */
/* The places at which calls of some functions in user code begin and end. */
#ifndef PTCAP_PROBES_CALL_SITES_H
#define PTCAP_PROBES_CALL_SITES_H

#include "symbols/resolver.h"

struct call_sites {
	/* The entries of the functions whose exits are all in @own_exits or @shared_exits */
	struct sites entries;
	/* The entries of the other functions. Their calls end at a probe in the caller. */
	struct sites entries_without_exits;
	/* These are return instructions: the functions' own, and those of code that they jump to. */
	struct sites own_exits, shared_exits;
	/* A call may come to an entry again before it ends. */
	bool reenters;
};

/* @functions have been checked for USE_CALLS. */
void call_sites_find(const struct sites *functions, struct call_sites *sites);
void call_sites_free(struct call_sites *sites);

#endif
