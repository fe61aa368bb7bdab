/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the probes right while the members' code changes: the reader's side of bpf/mappings.bpf.c.
 * Restarts, redeploys, overlays, reloaded libraries and moved code all come down to one step, in
 * which a process is compared with the probes that it should have.
 */
#ifndef PTCAP_PROBES_MAPPINGS_H
#define PTCAP_PROBES_MAPPINGS_H

#include "probes/members.h"
#include "probes/setup.h"

struct mappings_owner {
	/* Add the probes that the process of @tid needs, now that it has mapped a new file @path. */
	void (*search)(void *context, pid_t tid, const char *path);
	/* The process that the kernel knows as @process has lost its probes, so its calls cannot end. */
	void (*forget)(void *context, uint32_t process);
	void *context;
};

struct mappings;

/* Set the pending probes in the members. Close *@mappings also on failure. */
int mappings_open(struct mappings **mappings, struct setup *setup, const struct members *members,
		  struct mappings_owner owner);

/* mappings_close() takes the probes out of the members. It and the functions below accept NULL. */
void mappings_close(struct mappings *mappings);

/* Call mappings_read() when mappings_fd() is readable, and at the time of mappings_due(). */
int mappings_fd(const struct mappings *mappings);
uint64_t mappings_due(const struct mappings *mappings);
int mappings_read(struct mappings *mappings, uint64_t now);

/* Some members may have mapped files while they were not traced. Look at all of them again. */
void mappings_recheck(struct mappings *mappings);

#endif
