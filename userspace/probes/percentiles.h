/* SPDX-License-Identifier: GPL-2.0 */
/* Arithmetic on the histogram of a trigger's calls, and the threshold of slow:pN: and span:pN:. */
#ifndef PTCAP_PROBES_PERCENTILES_H
#define PTCAP_PROBES_PERCENTILES_H

#include <stdint.h>

#include "perfdata/format.h"
#include "probes/bpf/histogram.h"

void histogram_add(struct histogram *histogram, uint64_t duration_ns);
uint64_t histogram_count(const struct histogram *histogram);

/* The duration that @percent of the calls do not exceed, to within 1.6%. With no calls it is 0. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/* Where a call of @duration_ns lies among those in @histogram, which has it too. */
struct call_timing histogram_place(const struct histogram *histogram, uint64_t duration_ns);

/* A percentile of the recent calls. */
struct threshold;

struct threshold *threshold_new(double percent);
void threshold_free(struct threshold *threshold);

/* It takes this many calls to tell the percentile. */
uint64_t threshold_calls_needed(double percent);

/*
 * Learn of the calls that @histogram has gained, by @now. Returns the duration above which a call
 * is to fire, or 0 while there are too few.
 */
uint64_t threshold_update(struct threshold *threshold, const struct histogram *histogram, uint64_t now);

#endif
