/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder: it keeps sideband in memory, and writes only when it takes a snapshot. */
#ifndef PTCAP_RECORD_RECORDER_H
#define PTCAP_RECORD_RECORDER_H

#include "record/output.h"

struct recorder;

struct recorder *recorder_new(struct tracer *tracer, struct output *output);
void recorder_free(struct recorder *recorder);

/* Probes follow calls while there is no trace, so one that began before now is not whole in it. */
void recorder_note_enabled(struct recorder *recorder);

void recorder_add_tracking(struct recorder *recorder, const struct records *records);

/* Collect the records of a traced rings. */
void recorder_read_cpu(struct recorder *recorder, size_t index);

/*
 * A snapshot has two steps, between which the caller brings the tracking up to date.
 * The first copies the rings, and with @go_on lets the trace go on after a @hit.
 * Without a @hit it is for @trigger, one of the TRIGGER_ names.
 */
int recorder_copy(struct recorder *recorder, const char *trigger, const struct trigger_hit *hit,
		  uint64_t passed_over, bool go_on);

/* Copy the rings for a crash that may come, and keep that until the next snapshot. */
void recorder_copy_spare(struct recorder *recorder);
/* After that copy, end a freeze which began at @frozen_at and has no snapshot. */
int recorder_thaw(struct recorder *recorder, uint64_t frozen_at);

/* *@snapshot is valid until the next is taken. With --switch-output one can follow a failure. */
int recorder_write(struct recorder *recorder, const struct snapshot **snapshot);

#endif
