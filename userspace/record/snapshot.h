/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder: it keeps sideband in memory, and writes only when it takes a snapshot. */
#ifndef PTCAP_RECORD_SNAPSHOT_H
#define PTCAP_RECORD_SNAPSHOT_H

#include "record/events/tracer.h"
#include "sideband/binaries.h"

#define TRIGGER_SIGUSR2		"sigusr2"
#define TRIGGER_CONTROL		"control"
#define TRIGGER_EXIT		"exit"
#define TRIGGER_INTERRUPT	"interrupt"

struct call_stack {
	int32_t pid, tid;
	char thread_name[16];
	/* The innermost frame comes first. */
	uint64_t frames[MAX_CALL_STACK];
	char *names[MAX_CALL_STACK];
	size_t nr_frames;
};

/* What is known of a snapshot besides its trace: why it was taken, and where the threads were. */
struct snapshot {
	struct ptcap_note_snapshot note;
	struct snapshot_details details;
	const char *trigger;
	uint64_t ip;
	/* --call-stack keeps the stack of the note's thread, and of all if no one thread caused it. */
	struct call_stack stack, *threads;
	size_t nr_threads;
	/*
	 * If a slow call is not complete, a buffer of this size would have held it.
	 * Otherwise it is 0.
	 */
	uint64_t suggested_buffer;
};

struct output;
struct recorder;

/* It borrows its arguments. @cache may be NULL. */
struct recorder *recorder_new(struct tracer *tracer, struct output *output, struct cache *cache,
			      struct binaries *binaries);
void recorder_free(struct recorder *recorder);

/*
 * The trace has been started or resumed. Probes time calls even while there is no trace, so a call
 * that began before now is not complete in a snapshot.
 */
void recorder_note_enabled(struct recorder *recorder);

/* tracer_check_clock() has found a suspend. No snapshot will have the trace from before now. */
void recorder_note_suspend(struct recorder *recorder);

void recorder_add_tracking(struct recorder *recorder, const struct records *records);

/* Collect the records in the trace ring of the tracer's CPU at @index. */
void recorder_read_cpu(struct recorder *recorder, size_t index);

/*
 * Copy the rings for @hit, or if that is NULL for @request, one of the TRIGGER_ names. Then call
 * recorder_note_stop(), bring the tracking up to date, and call recorder_write().
 */
int recorder_copy(struct recorder *recorder, const char *request, const struct trigger_hit *hit);

/* The trace that was just copied has stood still from the time @since; 0 if it has not. */
void recorder_note_stop(struct recorder *recorder, uint64_t since);

/* Copy the rings for a crash that may come, and keep that until the next snapshot. */
void recorder_copy_spare(struct recorder *recorder);

/* Call these on either side of the thaw that ends a freeze which began at @frozen_at. */
void recorder_begin_thaw(struct recorder *recorder, uint64_t frozen_at);
void recorder_end_thaw(struct recorder *recorder);

/*
 * Write what was copied, with the count of hits that were @passed_over before it. *@snapshot is
 * valid until the next copy. With --switch-output another snapshot can follow a failure.
 */
int recorder_write(struct recorder *recorder, uint64_t passed_over, const struct snapshot **snapshot);

#endif
