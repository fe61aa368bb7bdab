/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs on kprobes and tracepoints, where they run for every process. */
#ifndef PTCAP_PROBES_KERNEL_PROBES_H
#define PTCAP_PROBES_KERNEL_PROBES_H

#include "probes/uprobes.h"

struct kernel_probes;

struct kernel_probes *kernel_probes_new(void);
void kernel_probes_free(struct kernel_probes *probes);

/* The program need not be loaded before kernel_probes_start(). */
int kernel_probes_add(struct kernel_probes *probes, const struct sites *sites,
		      struct probe_action action);
int kernel_probes_add_tracepoint(struct kernel_probes *probes, const char *category,
				 const char *name, struct probe_action action);

/* Attach the programs, in the order in which they were added. */
int kernel_probes_start(struct kernel_probes *probes);

#endif
