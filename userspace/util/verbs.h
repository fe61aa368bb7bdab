/* SPDX-License-Identifier: GPL-2.0 */
/* Control events: how the reader and its BPF programs give orders to the module. */
#ifndef PTCAP_UTIL_VERBS_H
#define PTCAP_UTIL_VERBS_H

#include <stdint.h>
#include <sys/types.h>

#include "uapi/ptcap.h"
#include "uapi/ptcap_probe.h"

/* attr.config2 of every event. A process has one capture at a time. */
#define CAPTURE_KEY 1

/* An enabled event that only the calling thread can perform. Returns its descriptor. */
int verb_open(enum ptcap_verb verb);

/* Opens PTCAP_VERB_THREAD_FRAME, from which the present call stack of @tid is read. */
int verb_open_stack(pid_t tid);

/* A CPU-wide event for a BPF map. It is disabled: enable it once it is in the map. */
int verb_open_on_cpu(enum ptcap_verb verb, int cpu);

/* Carry out @request. Its probes last until the descriptor is closed. */
int verb_open_probe(struct ptcap_probe_request *request);

/* Have --lossless hold threads before the ring at @mapping fills. */
int verb_guard_ring(const void *mapping);

/* Returns the process that traces thread @tid, or 0 if none does or that is not known. */
pid_t verb_holder(pid_t tid);

/* Have triggers passed over until @time, which may be PTCAP_QUIET_FOREVER. */
int verb_quiet_until(uint64_t time);

/* Perform the verb of @fd. @result may be NULL. */
int verb_perform(int fd, uint64_t *result);

/* Open, perform and close, for verbs that are seldom needed. */
int verb_perform_once(enum ptcap_verb verb, uint64_t *result);

#endif
