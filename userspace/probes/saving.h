/* SPDX-License-Identifier: GPL-2.0 */
/* --save: which values are wanted, where each probe finds them, and what they read as. */
#ifndef PTCAP_PROBES_SAVING_H
#define PTCAP_PROBES_SAVING_H

#include "perfdata/details.h"
#include "probes/bpf/details.h"
#include "probes/spec.h"
#include "symbols/resolver.h"

struct saving;

struct saving *saving_new(void);
void saving_free(struct saving *saving);

/* Add "arg2/s", or several with commas between. */
int saving_add(struct saving *saving, const char *text);

/* Fails if a value is wanted that none of the triggers could have. @kinds has a bit for each kind. */
int saving_check(const struct saving *saving, unsigned int kinds);

/* Returns the constant to give a BPF object before it is loaded. */
struct wanted_values saving_wanted(const struct saving *saving);

/*
 * Add to *@cookie the recipe for @site, where a call or a span of @spec begins, and put it into
 * @recipes, which are a BPF object's. A value that cannot be had there gets a warning.
 */
void saving_prepare(struct saving *saving, const struct spec *spec, const struct site *site,
		    struct recipe *recipes, uint64_t *cookie);

/* Set the values of @details for a hit of @spec. Their strings last until the next call. */
void saving_describe(struct saving *saving, const struct spec *spec, const struct saved *saved,
		     struct snapshot_details *details);

#endif
