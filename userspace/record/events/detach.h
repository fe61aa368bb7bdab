/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the threads from which the kernel removes our events at an exec, and enters their gaps. */
#ifndef PTCAP_RECORD_EVENTS_DETACH_H
#define PTCAP_RECORD_EVENTS_DETACH_H

#include "perfdata/ledger.h"

struct detach_finder;

struct detach_finder *detach_finder_new(struct ledger *ledger);
void detach_finder_free(struct detach_finder *finder);

/* Give it the tracking records in the order of their times. */
void detach_finder_add(struct detach_finder *finder, const struct perf_event_header *record);

#endif
