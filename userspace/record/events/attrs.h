/* SPDX-License-Identifier: GPL-2.0 */
/* From the options to what the kernel is asked for. What cannot work is refused here, by name. */
#ifndef PTCAP_RECORD_EVENTS_ATTRS_H
#define PTCAP_RECORD_EVENTS_ATTRS_H

#include "record/events/tracer.h"

/* Fill in the tracer's attrs, filters, buffer size and rings, which are not mapped yet. */
int attrs_plan(struct tracer *tracer);

/* What each CPU locks in memory besides an AUX area of @buffer bytes */
uint64_t attrs_overhead(uint64_t buffer);

/* An event that records nothing but sideband, to be chosen by the caller */
struct perf_event_attr attrs_dummy(const struct tracer *tracer);

#endif
