/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of a capture, from its events to its file. capture.c starts them in order, and keeps
 * them in step when CPUs, the clock or the target's members change.
 */
#ifndef PTCAP_RECORD_CAPTURE_H
#define PTCAP_RECORD_CAPTURE_H

#include "record/events/tracking.h"
#include "record/freeze.h"
#include "record/output.h"
#include "record/stream.h"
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

struct capture_hooks {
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

struct capture {
	const struct capture_options *options;
	struct ledger *ledger;
	struct cache *cache;
	struct binaries *binaries;
	struct target *target;
	struct output *output;

	/*
	 * These last from capture_start() to capture_close_events(). A stream has @drains, and a
	 * flight recorder @recorder.
	 */
	struct tracer *tracer;
	struct tracking *tracking;
	struct freeze *freeze;
	struct drains *drains;
	struct recorder *recorder;

	/* capture_status() adds what @output, @ledger and @target know. */
	struct capture_status status;
	bool is_ending;
};

void capture_init(struct capture *capture, const struct capture_options *options);
void capture_free(struct capture *capture);

/* Open the events on the target, and enable them. A command is traced once it is released. */
int capture_start(struct capture *capture);

/* Call this after capture_start(), even if that failed. It releases the threads that --lossless holds. */
void capture_close_events(struct capture *capture);

/* Open events on the CPUs that have come online, and mend the clock after a suspend. */
int capture_follow_cpus(struct capture *capture);

/* Act on what the module has told of the target's members since the last call. */
int capture_follow_members(struct capture *capture);

/* Before a file is flushed: the output learns of all the sideband, and the ledger of all gaps. */
int capture_catch_up(struct capture *capture);

struct capture_status capture_status(const struct capture *capture);

/* Call @hook with the present status. */
void capture_tell(const struct capture *capture, void (*hook)(const struct capture_status *status));

#endif
