/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a session that turns hits and requests into snapshots, and looks after their files. */
#ifndef PTCAP_RECORD_HITS_H
#define PTCAP_RECORD_HITS_H

#include "record/session.h"

/* Call it when triggers_fd() is readable. It takes one hit at most. */
int hits_read(struct session *session);

/* Take a snapshot for @trigger, one of the TRIGGER_ names, or the one that waits for --after. */
int hits_snapshot_now(struct session *session, const char *trigger);

/* Take that one if its time has come, or else set @wait_ms to when this must be called again. */
int hits_take_due(struct session *session, int *wait_ms);

/* The trace is about to end: turn the triggers off, and take a snapshot for each that has fired. */
int hits_take_all(struct session *session);

/* Tell the module whether triggers may fire. They may not while there is no trace. */
int hits_set_quiet(const struct session *session);

/* Reap and start the runs of --on-snapshot, and remove the files that are too many. */
void hits_tend_files(struct session *session);

/* Stop the trace, and take the snapshots that are due at the end. */
int hits_finish(struct session *session);

#endif
