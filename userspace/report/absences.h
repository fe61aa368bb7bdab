/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's absences: the stretches for which it has been off the CPU since its last branch. They
 * are held back until its next branch, which may reveal under which frames they belong.
 */
#ifndef PTCAP_REPORT_ABSENCES_H
#define PTCAP_REPORT_ABSENCES_H

#include "report/scene.h"
#include "report/stack.h"

/*
 * A thread may leave the CPU many times in one system call. Past this many, the last absence grows.
 */
#define MAX_ABSENCES 256

struct absence {
	struct time_span span;		/* it has no end while it lasts */
	bool preempted;
	bool assumed;			/* only the switch that ended it is known */
	const struct wait *wait;	/* NULL without the module's log */
};

/* Starts zeroed. */
struct absences {
	struct absence *items;
	size_t count;
};

/* These return NULL if there is none. The open one has not ended. */
struct absence *absences_last(const struct absences *absences);
struct absence *absences_open(const struct absences *absences);

void absences_add(struct absences *absences, struct absence absence);

/* Show all but the last @keep as calls from the top of @stack, as far as they precede @time. */
void absences_show(struct absences *absences, size_t keep, struct stack *stack, uint64_t time);

/* "[sleeping]" or "[preempted]" */
const struct function *absence_label(const struct absence *absence, struct functions *functions);

#endif
