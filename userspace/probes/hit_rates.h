/* SPDX-License-Identifier: GPL-2.0 */
/* Warning of probes that are hit so often that they distort what they measure. */
#ifndef PTCAP_PROBES_HIT_RATES_H
#define PTCAP_PROBES_HIT_RATES_H

#include <bpf/libbpf.h>

#include "probes/bpf/cookie.h"
#include "probes/spec.h"

/* Zero it, and set @checked_at. */
struct hit_rates {
	/* This is in CLOCK_MONOTONIC. */
	uint64_t checked_at;

	/* private */
	uint64_t hit_ns;
	uint64_t hits[MAX_TRIGGERS + 1];
	bool warned[MAX_TRIGGERS + 1];
};

/* @counts has each trigger's hits on each CPU. @specs has, by number, those that are counted. */
void hit_rates_check(struct hit_rates *rates, const struct bpf_map *counts,
		     const struct spec *const specs[MAX_TRIGGERS + 1], uint64_t now);

#endif
