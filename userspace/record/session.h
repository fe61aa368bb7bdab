/* SPDX-License-Identifier: GPL-2.0 */
/* One run of record or snapshot, from forking the command to waiting for it. */
#ifndef PTCAP_RECORD_SESSION_H
#define PTCAP_RECORD_SESSION_H

#include "record/capture.h"

struct session;

/* It borrows its arguments. */
struct session *session_new(const struct capture_options *options, const struct capture_hooks *hooks);
void session_free(struct session *session);

/* Capture, and finish the file. It takes over the process's signals. */
int session_run(struct session *session);

/* After session_run(), whatever that returned: wait for the command and for --on-snapshot. */
void session_wait(struct session *session);

struct capture_status session_status(const struct session *session);

#endif
