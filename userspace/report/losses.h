/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose trace is lost, and why. perf says only that a CPU's trace breaks off, and says so right
 * after its last branch. The file has the cause, and the context switches show who ran meanwhile.
 */
#ifndef PTCAP_REPORT_LOSSES_H
#define PTCAP_REPORT_LOSSES_H

#include "perfdata/contents.h"
#include "report/threads.h"

/* Starts zeroed, but for the first three. */
struct losses {
	const struct perf_contents *contents;	/* with its gaps in order of time */
	struct functions *functions;
	struct threads *threads;

	/* private */
	struct cpu_state *cpus;
	size_t nr_cpus;
};

/* The ring of @cpu had overwritten what came before its first branch. */
void losses_note_lapped(struct losses *losses, int32_t cpu);

/* No trace of @cpu follows a gap that begins after @time. */
void losses_note_last_psb(struct losses *losses, int32_t cpu, uint64_t time);

/* Pass @event on to the threads, and the gaps that it reveals. */
void losses_add(struct losses *losses, const struct event *event);
void losses_free(struct losses *losses);

#endif
