/* SPDX-License-Identifier: GPL-2.0 */
/* Learns of the target's processes and their mappings, from the tracking rings and from /proc. */
#ifndef PTCAP_RECORD_EVENTS_TRACKING_H
#define PTCAP_RECORD_EVENTS_TRACKING_H

#include "record/events/membership.h"
#include "record/events/tracer.h"

struct tracking;

/* This callback receives all the records that the functions below find, and may change them. */
typedef int tracking_fn(void *context, struct records *records);

struct tracking *tracking_new(struct tracer *tracer, tracking_fn *deliver, void *context);
void tracking_free(struct tracking *tracking);

/* Describe what was there before the events were opened. */
int tracking_start(struct tracking *tracking);

/*
 * Take what the tracking rings have. Call it at least this often: the module does not notice
 * code that replaces as much other code, nor the end of a thread of -t.
 */
#define TRACKING_INTERVAL_MS 1000
int tracking_read(struct tracking *tracking);

/* Leave nothing unreported: no record and no gap. */
int tracking_catch_up(struct tracking *tracking);

/*
 * Call it after tracer_renew_cpus(). If a CPU has run with no tracking event, it describes the
 * processes anew, and enters the gap in the ledger.
 */
int tracking_renew(struct tracking *tracking);

/* Becomes readable when the module has news that tracking_read() should take; -1 if it never has. */
int tracking_news_fd(const struct tracking *tracking);

/* Returns the MEMBERSHIP_ bits of what has been read since the last call. */
unsigned int tracking_take_news(struct tracking *tracking);

#endif
