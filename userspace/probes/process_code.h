/* SPDX-License-Identifier: GPL-2.0 */
/* The code in the memory of a running process, and whether it has the breakpoints of a file. */
#ifndef PTCAP_PROBES_PROCESS_CODE_H
#define PTCAP_PROBES_PROCESS_CODE_H

#include "probes/uprobes.h"
#include "util/process.h"

struct process_code {
	pid_t pid;
	/* Its mappings, by address. There are none if it has ended. */
	struct process_map *maps;
	size_t nr_maps;
};

enum probe_presence {
	/* The process has the breakpoints, or does not run that part of the file. */
	PROBES_PRESENT,
	PROBES_ABSENT,
	/* The reader may not look into the process. */
	PROBES_UNKNOWN,
};

static inline bool process_maps_same_file(const struct process_map *a, const struct process_map *b)
{
	return a->inode == b->inode && a->major == b->major && a->minor == b->minor;
}

/* Returns once a change of the mappings that the process has begun is complete. */
void process_await_mappings(pid_t pid);

void process_code_read(pid_t pid, struct process_code *code);
void process_code_free(struct process_code *code);

/* Without address randomization, the [uprobes] page lies where the trace cannot leave it out. */
bool process_is_randomized(pid_t pid);

/* Tells whether the process has @probes, which are those of the file that it maps as @file. */
enum probe_presence process_code_has_probes(const struct process_code *code,
					    const struct process_map *file,
					    const struct uprobe *probes, size_t nr_probes);

/* Tells whether it runs a copy of @file, in place of the part that has some of @probes. */
bool process_code_is_moved(const struct process_code *code, const struct process_map *file,
			   const struct uprobe *probes, size_t nr_probes);

/*
 * The process had @binary's code at @bias plus its offset, and may have put a copy there. Keep
 * those of @probes that lie in such a copy, with their addresses, and return their count.
 */
int process_code_find_copies(const struct process_code *code, const struct binary *binary,
			     uint64_t bias, struct uprobe *probes, size_t nr_probes);

#endif
