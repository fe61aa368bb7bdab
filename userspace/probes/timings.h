/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's side of bpf/timing.bpf.h: the histograms, and the thresholds that follow them. */
#ifndef PTCAP_PROBES_TIMINGS_H
#define PTCAP_PROBES_TIMINGS_H

#include <bpf/libbpf.h>

#include "probes/bpf/calls.h"
#include "probes/percentiles.h"
#include "probes/spec.h"

/* How the calls of one trigger have fared. It is valid only while a listener runs. */
struct timing {
	const struct spec *spec;
	struct histogram histogram;
	bool has_begun;		/* a call has begun, though none may have ended */
	uint64_t threshold_ns;	/* 0 while a percentile is not armed */
};

struct timings;

struct timings *timings_new(void);
void timings_free(struct timings *timings);

/* @on_threshold hears when a percentile is armed, and when it has moved far. */
void timings_listen(struct timings *timings,
		    void (*on_threshold)(const struct timing *timing, bool is_first));

/* Call this before the programs are loaded. @spec and @settings must outlive @timings. */
void timings_add(struct timings *timings, const struct spec *spec, unsigned int number,
		 struct call_settings *settings, struct bpf_map *histograms);

/* Returns when timings_tick() next has work, in CLOCK_MONOTONIC. */
uint64_t timings_due(const struct timings *timings);
void timings_tick(struct timings *timings, uint64_t now);

/* Pass the timing of each slow:, stuck: and span: trigger to @listener. */
void timings_list(const struct timings *timings, void (*listener)(const struct timing *timing));

#endif
