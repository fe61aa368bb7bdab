/* SPDX-License-Identifier: GPL-2.0 */
/* Which processes there are, what they map, and what a command would run. */
#ifndef PTCAP_UTIL_PROCESS_H
#define PTCAP_UTIL_PROCESS_H

#include <sys/types.h>

#include "util/numbers.h"

/* A numeric field of /proc/@pid/status, such as "Tgid" or "PPid"; -1 if it is gone. */
pid_t process_status(pid_t pid, const char *field);

/*
 * Add to @pids every descendant of its processes, except the calling process and its
 * descendants. @examined starts empty, and lets a later call pass over the processes
 * that this one has looked at.
 */
void process_add_descendants(struct number_set *pids, struct number_set *examined);

/* Finds the threads of a set of processes, in rounds, since they come and go meanwhile. */
struct thread_walk;

/* With @with_descendants, each round first adds the processes' descendants to @pids. */
struct thread_walk *thread_walk_new(struct number_set *pids, bool with_descendants);
void thread_walk_free(struct thread_walk *walk);

/* Returns the threads that no earlier round has returned. Free its items. */
struct number_set thread_walk_next(struct thread_walk *walk);

/* One line of /proc/PID/maps */
struct process_map {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	int prot, flags;	/* as for mmap(2) */
	const char *name;	/* in the line; empty if the memory is anonymous */
};

/* Changes @line. */
struct process_map process_parse_map(char *line);

/* The file that execvp() would run, or else one that it would refuse. To be freed; NULL if none. */
char *process_find_command(const char *name);

/* Returns the directories in which process_find_command() looks, joined by colons. */
const char *process_search_path(void);

#endif
