/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The probes that a capture has in files, which the module sets. Each belongs to one build: when
 * a file turns out to have other code than was probed, all its probes go. No file is kept open.
 */
#ifndef PTCAP_PROBES_UPROBES_H
#define PTCAP_PROBES_UPROBES_H

#include <bpf/libbpf.h>

#include "symbols/resolver.h"
#include "util/numbers.h"

/* What runs at a probe. */
struct probe_action {
	const struct bpf_program *program;
	uint64_t cookie;
	bool on_return;
};

struct uprobe {
	uint64_t offset, semaphore;
	/* For uprobes_mend(): where the copy of the instruction is */
	uint64_t copy_address;
	struct probe_action action;
	/* It was set by uprobes_demand(), so a process that lacks it is not missing a probe. */
	bool on_demand;
};

struct uprobes;

/* With @everyone, a process that maps a file gets its probes whether or not it is traced. */
struct uprobes *uprobes_new(bool everyone);
void uprobes_free(struct uprobes *uprobes);

/*
 * Note a probe for uprobes_set(), if its place is safe and it is not there already. The site's
 * binary must stay open until then, and the program need not be loaded before.
 */
int uprobes_add(struct uprobes *uprobes, const struct site *site, struct probe_action action);
bool uprobes_are_pending(const struct uprobes *uprobes);

/*
 * Set the pending probes, in order, in the processes @pids. A file that cannot have all its
 * probes keeps none.
 */
int uprobes_set(struct uprobes *uprobes, const struct number_set *pids);

/* Set one probe at once, in the process of @tid. */
int uprobes_demand(struct uprobes *uprobes, const struct site *site, struct probe_action action,
		   pid_t tid);

/* Tells, without opening it, whether a file with this inode number may have probes. */
bool uprobes_may_have(const struct uprobes *uprobes, ino_t inode);

/* Points *@list at the probes in @binary, until the next uprobes_ call, and returns their count. */
size_t uprobes_of(struct uprobes *uprobes, struct binary *binary, const struct uprobe **list);

/* Put the probes of @binary into the processes @pids, or take them out. */
int uprobes_insert(struct uprobes *uprobes, struct binary *binary, const struct number_set *pids);
int uprobes_remove(struct uprobes *uprobes, struct binary *binary, const struct number_set *pids);

/* Take the breakpoints of @probes out of the copy of @binary's code in the process of @tid. */
int uprobes_mend(struct binary *binary, const struct uprobe *probes, size_t nr_probes, pid_t tid);

/* Drop the probes of files that nobody runs, if those are removed or many. */
void uprobes_sweep(struct uprobes *uprobes);

/* Returns how many files have lost their probes so far. */
size_t uprobes_nr_dropped(const struct uprobes *uprobes);

/* Returns the descriptors that keep the probes alive. Free its items. */
struct number_set uprobes_descriptors(const struct uprobes *uprobes);

/* Take every probe out of every process. uprobes_of() still tells where they were. */
void uprobes_stop(struct uprobes *uprobes);

#endif
