/* SPDX-License-Identifier: GPL-2.0 */
/* Learns of the target's processes and their mappings, from the tracking rings and from /proc. */
#ifndef PTCAP_RECORD_EVENTS_TRACKING_H
#define PTCAP_RECORD_EVENTS_TRACKING_H

#include "record/events/tracer.h"

struct tracking;

/* It receives all the records that the functions below find, and may change them. */
typedef int tracking_fn(void *context, struct records *records);

struct tracking *tracking_new(struct tracer *tracer, tracking_fn *deliver, void *context);
void tracking_free(struct tracking *tracking);

/* Describe what was there before the events were opened. */
int tracking_start(struct tracking *tracking);

/* Take what the tracking rings have. */
int tracking_read(struct tracking *tracking);

/* Leave nothing unreported: no record, no gap, and no process that has joined the cgroup. */
int tracking_catch_up(struct tracking *tracking);

#endif
