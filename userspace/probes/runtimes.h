/* SPDX-License-Identifier: GPL-2.0 */
/* The places in libraries and language runtimes at which a thread leaves calls without returning. */
#ifndef PTCAP_PROBES_RUNTIMES_H
#define PTCAP_PROBES_RUNTIMES_H

#include "symbols/resolver.h"

enum runtime_event {
	/* A longjmp() or an exception begins. */
	RUNTIME_DEPARTS,
	/* A switch to another fiber begins. */
	RUNTIME_SUSPENDS,
	/*
	 * A longjmp(), exception or switch has set the stack pointer, and is about to jump, or to
	 * return.
	 */
	RUNTIME_JUMPS,
	RUNTIME_RETURNS,
	/* Go goes on after a panic that was recovered. It also comes here for other deferred calls. */
	RUNTIME_GO_RECOVERS,
	/* A goroutine is told to end. */
	RUNTIME_GO_QUITS,
	/* Any goroutine ends. */
	RUNTIME_GO_ENDS,
	/* A thread gives up a goroutine, or takes one on. */
	RUNTIME_GO_STOPS,
	RUNTIME_GO_RUNS,
	NR_RUNTIME_EVENTS
};

/* Add the places that concern a function in @binary to @sites, by event. */
void runtimes_find(struct resolver *resolver, struct binary *binary, bool in_go,
		   struct sites sites[NR_RUNTIME_EVENTS]);

#endif
