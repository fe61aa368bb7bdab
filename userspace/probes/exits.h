/* SPDX-License-Identifier: GPL-2.0 */
/* The return instructions at which a call of a function can end. Addresses are link-time ones. */
#ifndef PTCAP_PROBES_EXITS_H
#define PTCAP_PROBES_EXITS_H

#include "symbols/binary.h"

struct exits {
	struct exit {
		uint64_t address;
		/* It lies in code that the function jumps to, where other calls may end too. */
		bool shared;
	} *returns;
	size_t nr_returns;
	/* The code that was followed jumps to these addresses. */
	uint64_t *targets;
	size_t nr_targets;
};

/*
 * Follow the code from @entry, into cold parts and through tail calls. Returns
 * false unless it is certain that every return was found, and that each may be
 * probed. Free @exits in either case.
 */
bool exits_find(struct binary *binary, uint64_t entry, struct exits *exits);
void exits_free(struct exits *exits);

#endif
