/* SPDX-License-Identifier: GPL-2.0 */
/* Compares running processes with the probes that they should have, and puts them right. */
#ifndef PTCAP_PROBES_COVERAGE_H
#define PTCAP_PROBES_COVERAGE_H

#include "probes/setup.h"

#define NOT_RANDOMIZED \
	"without address randomization, probes make the trace undecodable\n" \
	"  Start it without 'setarch -R', and with kernel.randomize_va_space at 2."

/* Set the probes that a new file @path in the process of @tid needs. Returns whether it set any. */
typedef bool (*coverage_search_fn)(void *context, pid_t tid, const char *path);

struct coverage;

/*
 * @search is called once for each build that has a name among the stems, and with
 * @searches_programs for each executable.
 */
struct coverage *coverage_new(struct setup *setup, bool searches_programs,
			      coverage_search_fn search, void *context);
void coverage_free(struct coverage *coverage);

/* The triggers' names have been looked for in these files already. */
void coverage_note_searched(struct coverage *coverage, const struct binary_set *files);

/*
 * Give the processes of @tids the probes of all the files that they run, or say why that cannot
 * be. Returns whether any of them lacked probes.
 */
bool coverage_give(struct coverage *coverage, const struct number_set *tids);

/*
 * As coverage_give(), for one process that may have only some of a file's breakpoints, or another
 * capture's. coverage_give() would be misled, as it looks at one breakpoint in each file.
 */
bool coverage_insist(struct coverage *coverage, pid_t tid);

/* Each of these returns whether the process of @tid has, or had, any of the probes. */
bool coverage_has(struct coverage *coverage, pid_t tid);
bool coverage_take_away(struct coverage *coverage, pid_t tid);

/*
 * The process of @tid had a file's offset 0 at @bias, and has put other code there. Take the
 * breakpoints out of that code if it is a copy of a probed file. Returns whether it is.
 */
bool coverage_mend(struct coverage *coverage, pid_t tid, uint64_t bias);

#endif
