/* SPDX-License-Identifier: GPL-2.0 */
/* One run of record or snapshot, from forking the command to waiting for it. */
#ifndef PTCAP_RECORD_SESSION_H
#define PTCAP_RECORD_SESSION_H

#include "record/output.h"
#include "record/target.h"

/* How far a capture has come. Its strings last until the next snapshot. */
struct capture_status {
	const struct capture_options *options;
	uint64_t buffer;
	struct output_status output;
	struct gap_totals gaps;
	struct target_status target;
	uint64_t nr_snapshots, nr_hits, held_ns;
	uint64_t nr_lost;	/* snapshots that could not be written */
	uint64_t passed_over;	/* hits since the last snapshot that got none */
	bool took_last;		/* the snapshot at the end, for want of another */
};

struct session_hooks {
	void (*live)(const struct capture_status *status);
	/* It is called twice a second while streaming. */
	void (*progress)(const struct capture_status *status);
	void (*snapshot)(const struct capture_status *status, const struct snapshot *snapshot);
	/* A snapshot could not be written, as error_text() says, and the capture goes on. */
	void (*loss)(void);
	/* More hits have been passed over, and no snapshot has told of them yet. */
	void (*passed_over)(const struct capture_status *status);
	/* It answers "evlist" from --control. */
	void (*list_events)(const struct capture_status *status);
};

struct session;

/* It borrows its arguments. */
struct session *session_new(const struct capture_options *options, const struct session_hooks *hooks);
void session_free(struct session *session);

/* Capture, and finish the file. It takes over the process's signals. */
int session_run(struct session *session);

/* After session_run(), whatever that returned: wait for the command and for --on-snapshot. */
void session_wait(struct session *session);

struct capture_status session_status(const struct session *session);

#endif
