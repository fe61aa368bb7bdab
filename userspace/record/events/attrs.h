/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the options into attrs and ring sizes. It refuses an option that cannot work, and names it.
 */
#ifndef PTCAP_RECORD_EVENTS_ATTRS_H
#define PTCAP_RECORD_EVENTS_ATTRS_H

#include "record/events/tracer.h"

/* Fill in the tracer's attrs, filters, buffer size and rings, which are not mapped yet. */
int attrs_plan(struct tracer *tracer);

/* What each CPU locks in memory besides an AUX area of @buffer bytes */
uint64_t attrs_overhead(uint64_t buffer);

/* Returns a dummy event. The caller sets the bits for the sideband that it wants. */
struct perf_event_attr attrs_dummy(const struct tracer *tracer);

#endif
