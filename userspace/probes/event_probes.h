/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's side of bpf/events.bpf.c: call:, usdt: and tracepoint:, and how processes end. */
#ifndef PTCAP_PROBES_EVENT_PROBES_H
#define PTCAP_PROBES_EVENT_PROBES_H

#include "probes/setup.h"

struct events_bpf;

/* *@events starts as NULL, and stays so until one of these needs the programs. */
int event_probes_add(struct events_bpf **events, struct setup *setup, const struct spec *spec,
		     unsigned int number);

/* Call it after the last probe is added. It notes how each process of @scope ends. */
int event_probes_load(struct events_bpf **events, struct setup *setup,
		      const struct symbol_scope *scope);

/* Returns the wait(2) status of a process that has ended, or -1 if it is not known. */
int event_probes_ending(const struct events_bpf *events, pid_t pid);

void event_probes_close(struct events_bpf *events);

#endif
