/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's side of bpf/calls.bpf.c: slow:, stuck:, span: and windows. */
#ifndef PTCAP_PROBES_CALL_PROBES_H
#define PTCAP_PROBES_CALL_PROBES_H

#include "probes/setup.h"

struct call_probes;

/*
 * *@calls starts as NULL, and the other functions do nothing while it is. @spec must outlive
 * *@calls. Call this again for each new build that a member maps.
 */
int call_probes_add(struct call_probes **calls, struct setup *setup, const struct spec *spec,
		    unsigned int number);
int call_probes_load(struct call_probes *calls);

void call_probes_note_start(struct call_probes *calls, uint64_t time);

/* Returns when call_probes_tick() next has work, in CLOCK_MONOTONIC. */
uint64_t call_probes_due(const struct call_probes *calls);

/* Look for calls that are stuck, which then fire as other triggers do, and for busy probes. */
int call_probes_tick(struct call_probes *calls, uint64_t now, bool may_fire);

/* Report the calls that have not been followed since the last time. */
void call_probes_note_losses(struct call_probes *calls);

/* Forget the calls of a process that has lost its probes. @process is the kernel's own PID. */
void call_probes_forget(struct call_probes *calls, uint32_t process);

/* At the end of the capture, say how many calls were missed. */
void call_probes_finish(struct call_probes *calls);

void call_probes_close(struct call_probes *calls);

#endif
