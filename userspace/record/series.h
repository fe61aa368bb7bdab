/* SPDX-License-Identifier: GPL-2.0 */
/* A capture's series of snapshots: writes each one that freeze.c has had copied, and tells of it. */
#ifndef PTCAP_RECORD_SERIES_H
#define PTCAP_RECORD_SERIES_H

#include "record/capture.h"
#include "record/keep.h"

/* Its owner fills in the first three, and zeroes the rest. */
struct series {
	struct capture *capture;
	struct keep *keep;
	const struct capture_hooks *hooks;
	/* How many hits had been passed over at the last snapshot */
	uint64_t passed_before;
};

/* Take the snapshots that are due, after an event of freeze.h or at its time. */
int series_take_due(struct series *series);

/* Take a snapshot that no hit has asked for, and give @trigger as its cause. */
int series_request(struct series *series, const char *trigger);

/*
 * Read one hit, so that a trigger which fires without end cannot keep signals waiting.
 * Returns 1 if there may be more, 0, or an error.
 */
int series_read_trigger(struct series *series);

/*
 * Take the snapshots that are still owed once the trace has stopped. If there has been none at all,
 * and the options ask for it, take one for @trigger.
 */
int series_finish(struct series *series, const char *trigger);

#endif
