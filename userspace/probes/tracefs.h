/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints, and the definitions of uprobes and kprobes. Each has an ID for perf_event_open(). */
#ifndef PTCAP_PROBES_TRACEFS_H
#define PTCAP_PROBES_TRACEFS_H

#include "symbols/resolver.h"

/* Starts zeroed, and is opened on first use. */
struct tracefs {
	bool is_open;
	int directory;
	/* This reader's definitions are in a group of their own. */
	char group[32];
	/* Each was written to this file, which is NULL once it has been removed. */
	const char **definitions;
	size_t nr_definitions;
};

/* Returns the ID. */
int tracefs_find_tracepoint(struct tracefs *tracefs, const char *category, const char *name);

/* Define one event for all of @sites, or for the returns from them. Returns its ID. */
int tracefs_define_probe(struct tracefs *tracefs, const struct sites *sites, bool on_return);

/* These remove one definition, by its index, or all. Their perf events must be closed by now. */
void tracefs_remove(struct tracefs *tracefs, size_t index);
void tracefs_close(struct tracefs *tracefs);

#endif
