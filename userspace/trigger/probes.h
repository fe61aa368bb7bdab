/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs on uprobes, kprobes and tracepoints. */
#ifndef PTCAP_TRIGGER_PROBES_H
#define PTCAP_TRIGGER_PROBES_H

#include <bpf/libbpf.h>

#include "symbols/resolver.h"

struct probes;

/* Uprobes are set in @pids and their descendants, or with none in every process. */
struct probes *probes_new(const pid_t *pids, size_t nr_pids);
void probes_free(struct probes *probes);

/* @program need not be loaded before probes_start(). */
int probes_add(struct probes *probes, const struct sites *sites, bool on_return,
	       const struct bpf_program *program, uint64_t cookie);
int probes_add_tracepoint(struct probes *probes, const char *category, const char *name,
			  const struct bpf_program *program, uint64_t cookie);

/*
 * After probes_start(), a uprobe for only those processes that turn out to need it.
 * The first returns its number. The second sets it in the process of @tid.
 */
int probes_add_on_demand(struct probes *probes, const struct site *site,
			 const struct bpf_program *program, uint64_t cookie);
int probes_demand(struct probes *probes, int number, pid_t pid, pid_t tid);

/* Whether probes_follow_fork() must be told of the target's new processes */
bool probes_follow_forks(const struct probes *probes);

/* Set the probes, in each process in the order in which they were added. */
int probes_start(struct probes *probes);

void probes_follow_fork(struct probes *probes, pid_t pid);

#endif
