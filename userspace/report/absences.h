/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The times that a thread has been off the CPU since its last branch. They are not shown until its
 * next branch, which may tell that it had left its frames, or which frames it had.
 */
#ifndef PTCAP_REPORT_ABSENCES_H
#define PTCAP_REPORT_ABSENCES_H

#include "report/scene.h"
#include "report/stack.h"

/* The times that a thread leaves the CPU within one system call. More are joined to the last. */
#define MAX_ABSENCES 256

struct absence {
	struct time_span span;		/* it has no end while it lasts */
	bool preempted;
	bool assumed;			/* nothing but the switch that ended it is known */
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
