/* SPDX-License-Identifier: GPL-2.0 */
/* Who ended a wait, or caused it, and what that thread or goroutine did meanwhile. */
#ifndef PTCAP_REPORT_WAKER_H
#define PTCAP_REPORT_WAKER_H

#include "report/trail.h"

enum waker_kind {
	WAKER_UNKNOWN,
	WAKER_INTERRUPT,	/* a timer or a device */
	WAKER_THREAD,		/* for a preemption, the one that ran next */
	WAKER_GOROUTINE,
};

struct waker {
	enum waker_kind kind;
	int32_t tid;		/* for a goroutine, of the thread that first ran it */
	const char *name;	/* the thread's, or NULL */
	uint32_t fiber;		/* as in struct call_track */
	bool probable;		/* other goroutines were made runnable in the same way meanwhile */
	bool traced;		/* it has a @profile */
	struct profile profile;	/* what it did during the wait */
};

/* @trail leads to @wait. Free @waker also on failure. */
int waker_find(struct waker *waker, struct decoder *decoder, const struct trail *trail,
	       const struct call *wait);
void waker_free(struct waker *waker);

#endif
