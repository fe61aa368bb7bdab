/* SPDX-License-Identifier: GPL-2.0 */
/* The events in tracefs that programs attach to: the kernel's tracepoints, and our kprobes. */
#ifndef PTCAP_PROBES_TRACEFS_H
#define PTCAP_PROBES_TRACEFS_H

#include "symbols/resolver.h"

struct tracefs;

/* It opens tracefs when that is first needed, and removes the kprobes when it is freed. */
struct tracefs *tracefs_new(void);
void tracefs_free(struct tracefs *tracefs);

/* These return the ID of the event, for perf_event_open(). One event has all of @sites. */
int tracefs_find_tracepoint(struct tracefs *tracefs, const char *category, const char *name);
int tracefs_define_kprobe(struct tracefs *tracefs, const struct sites *sites, bool on_return);

#endif
