/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes in the callers of functions whose exits are not known. Each is set when
 * a call first shows that it will return there, while its thread waits.
 */
#ifndef PTCAP_PROBES_RETURN_SITES_H
#define PTCAP_PROBES_RETURN_SITES_H

#include "probes/bpf/calls.h"
#include "probes/probes.h"

/* Removing a probe takes the kernel a while, and the reader waits for that at its end. */
#define MAX_RETURN_SITES 256

struct return_sites;

/* The probes will run @program. Free *@sites also on failure. */
int return_sites_open(struct return_sites **sites, struct probes *probes,
		      const struct bpf_program *program);

/* Takes NULL. It lets go of any thread that still waits. */
void return_sites_free(struct return_sites *sites);

/* Set the probe that @request asks for. Returns false, with a warning, if there can be none. */
bool return_sites_probe(struct return_sites *sites, const struct return_request *request);

/* Let the thread with that ticket go on, as soon as no earlier one has to wait. */
int return_sites_release(struct return_sites *sites, uint64_t ticket);

/* The probes in @file have been removed. */
void return_sites_forget(struct return_sites *sites, const struct stat *file);

#endif
