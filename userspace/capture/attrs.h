/* SPDX-License-Identifier: GPL-2.0 */
/* From the options to what the kernel is asked for. What cannot work is refused here, by name. */
#ifndef PTCAP_CAPTURE_ATTRS_H
#define PTCAP_CAPTURE_ATTRS_H

#include "capture/tracer.h"

/* Fill in the tracer's attrs, filters, buffer size and unmapped lanes. */
int attrs_plan(struct tracer *tracer);

/* What each lane locks in memory besides an AUX area of @buffer bytes */
uint64_t attrs_overhead(uint64_t buffer);

/* An event that records nothing but sideband, to be chosen by the caller */
struct perf_event_attr attrs_dummy(const struct tracer *tracer);

#endif
