/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs on uprobes, kprobes and tracepoints. */
#ifndef PTCAP_PROBES_PROBES_H
#define PTCAP_PROBES_PROBES_H

#include <bpf/libbpf.h>

#include "probes/redeploy.h"

struct probes;

/*
 * Uprobes are set in @pids and their descendants, or with none in every process.
 * @redeploy, unless it is NULL, is told of their files.
 */
struct probes *probes_new(const pid_t *pids, size_t nr_pids, struct redeploy *redeploy);
void probes_free(struct probes *probes);

/* @program need not be loaded before probes_start(). A probe that is there already stays one. */
int probes_add(struct probes *probes, const struct sites *sites, bool on_return,
	       const struct bpf_program *program, uint64_t cookie);
int probes_add_tracepoint(struct probes *probes, const char *category, const char *name,
			  const struct bpf_program *program, uint64_t cookie);

/* After probes_start(), set a uprobe in only the process of @tid, which has turned out to need it. */
int probes_demand(struct probes *probes, struct site site, const struct bpf_program *program,
		  uint64_t cookie, pid_t pid, pid_t tid);

/* Tells whether probes_follow_fork() must be told of the target's new processes. */
bool probes_follow_forks(const struct probes *probes);

/* Set the new probes, in each process in the order in which they were added. */
int probes_start(struct probes *probes);

void probes_follow_fork(struct probes *probes, pid_t pid);

/* Remove the probes in @file. This is for probes that are set in every process. */
void probes_remove_file(struct probes *probes, const struct stat *file);

#endif
