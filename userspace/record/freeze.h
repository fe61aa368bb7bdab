/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of a hit, and the only code in the reader that freezes, thaws, pauses or quiets a
 * capture. The freeze_note_ functions are its events, and freeze_step() takes its actions.
 * docs/developers/architecture.md draws it.
 */
#ifndef PTCAP_RECORD_FREEZE_H
#define PTCAP_RECORD_FREEZE_H

#include "record/snapshot.h"

struct freeze;

struct freeze_counts {
	uint64_t taken;		/* hits that got a snapshot */
	uint64_t passed_over;	/* hits that got none, up to the last look at the kernel's counts */
	bool is_done;		/* --max-snapshots has been reached */
};

/* Triggers are off until freeze_start(). @recorder is NULL for a stream. Free it also on failure. */
int freeze_open(struct freeze **freeze, const struct capture_options *options,
		struct recorder *recorder);
void freeze_free(struct freeze *freeze);

/* Start the trace on all CPUs at once, unless an exec will, and then let triggers fire. */
int freeze_start(struct freeze *freeze, struct tracer *tracer);

/* Stop the trace on all CPUs at once. Any thread may call this. */
void freeze_stop_trace(struct tracer *tracer);

/* No trigger fires from now on, and freeze_step() waits for nothing. */
int freeze_finish(struct freeze *freeze);

/* A pause leaves no gap, and the sideband goes on, so that it is known who runs afterwards. */
int freeze_pause(struct freeze *freeze, bool paused);

/* Tells whether a hit would get a snapshot now, if its --min-interval has passed. */
bool freeze_is_open(const struct freeze *freeze);

/* After each of these events, call freeze_step() until it returns 0. */
void freeze_note_hit(struct freeze *freeze, const struct trigger_hit *hit);

/* The user asks for a snapshot. @trigger is one of the TRIGGER_ names. */
void freeze_note_request(struct freeze *freeze, const char *trigger);

/* The rings are about to be closed, so --after ends now. */
void freeze_note_last_chance(struct freeze *freeze);

/* A fault's handler is taking long, and may yet end in a crash. */
int freeze_note_slow_handler(struct freeze *freeze);

/* Returns 1 if it has had the rings copied for a snapshot, which the caller writes; 0; or an error. */
int freeze_step(struct freeze *freeze);

/* Returns in how many milliseconds freeze_step() has work without an event, or -1. */
int freeze_wait_ms(const struct freeze *freeze);

struct freeze_counts freeze_counts(const struct freeze *freeze);

#endif
