/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes in the callers of functions whose exits are not known. Each is set when
 * a call first shows that it will return there, while its thread waits.
 */
#ifndef PTCAP_PROBES_RETURN_SITES_H
#define PTCAP_PROBES_RETURN_SITES_H

#include "probes/bpf/calls.h"
#include "probes/setup.h"

struct return_sites;

/* The probes will run @program. */
struct return_sites *return_sites_new(struct setup *setup, const struct bpf_program *program);

/* Takes NULL. */
void return_sites_free(struct return_sites *sites);

/* Set the probe that @request asks for. Returns its address, or 0 after telling the user why not. */
uint64_t return_sites_probe(struct return_sites *sites, const struct return_request *request);

/* Close the files that were read for a process that has ended, so that they can be removed. */
void return_sites_tidy(struct return_sites *sites);

#endif
