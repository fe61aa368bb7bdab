/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's side of bpf/signals.bpf.c: crash and signal:. */
#ifndef PTCAP_PROBES_SIGNAL_PROBES_H
#define PTCAP_PROBES_SIGNAL_PROBES_H

#include "probes/setup.h"

struct signal_probes;

/* *@signals starts as NULL, and the other functions do nothing while it is. */
int signal_probes_add(struct signal_probes **signals, const struct spec *spec, unsigned int number);
int signal_probes_load(struct signal_probes *signals, struct setup *setup, bool with_call_stack);

/* Returns when signal_probes_tick() next has work, in CLOCK_MONOTONIC. */
uint64_t signal_probes_due(const struct signal_probes *signals);

/*
 * Returns 1 if a fault's handler is taking long, or the module has stopped the trace to keep
 * the fault, so that the rings should be copied in case it ends in a crash.
 */
int signal_probes_tick(struct signal_probes *signals, uint64_t now);

/* The rings have been copied, and those faults may now be overwritten. */
int signal_probes_release(struct signal_probes *signals);

void signal_probes_close(struct signal_probes *signals);

#endif
