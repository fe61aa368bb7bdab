/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the programs in bpf/builtin.bpf.c serve a trigger or a window. */
#ifndef PTCAP_TRIGGER_BUILTIN_H
#define PTCAP_TRIGGER_BUILTIN_H

#include "trigger/loader.h"
#include "trigger/probes.h"
#include "trigger/spec.h"

struct builtin_bpf;

int builtin_open(struct builtin_bpf **builtin);
void builtin_close(struct builtin_bpf *builtin);

/* Its hits carry @number, which starts at 1. */
int builtin_add(struct builtin_bpf *builtin, const struct spec *spec, unsigned int number,
		struct resolver *resolver, struct probes *probes);

/* Load the programs, and attach those that @probes does not. Call it after the last probe is added. */
int builtin_load(struct builtin_bpf *builtin, const struct loader *loader,
		 const struct probes *probes);

/* The ring buffers of struct ptcap_hit, and of the PIDs for probes_follow_fork() */
int builtin_hits_fd(const struct builtin_bpf *builtin);
int builtin_forks_fd(const struct builtin_bpf *builtin);

#endif
