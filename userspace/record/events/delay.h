/* SPDX-License-Identifier: GPL-2.0 */
/* The argument of -D, and the timer that follows it. */
#ifndef PTCAP_RECORD_EVENTS_DELAY_H
#define PTCAP_RECORD_EVENTS_DELAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it stands for tracing from the start. Its owner frees @times_ns. */
struct delay {
	bool starts_paused;
	/*
	 * Times from the start, ascending. The trace resumes at index 0, pauses at index 1, and so
	 * on.
	 */
	uint64_t *times_ns;
	size_t count;
};

/* "500", "-1" or "10-20,30-40" as in perf. A number with no unit is of milliseconds. */
int delay_parse(const char *text, struct delay *delay);

struct delay_timer {
	int fd;		/* readable when the next time has come; -1 if there are none */

	/* private */
	const struct delay *delay;
	uint64_t start;
	size_t next;
};

int delay_timer_start(struct delay_timer *timer, const struct delay *delay);

/* Call it when the descriptor is readable. Returns whether the trace is now to be paused. */
bool delay_timer_expired(struct delay_timer *timer);

#endif
