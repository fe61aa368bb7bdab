/* SPDX-License-Identifier: GPL-2.0 */
/* Streaming: a thread for each CPU moves its trace from the ring to the file. */
#ifndef PTCAP_RECORD_STREAM_H
#define PTCAP_RECORD_STREAM_H

#include "record/output.h"

/* Trace that comes slowly is collected, and the file flushed, this often. */
#define FLUSH_INTERVAL_MS 500

struct drains;

/* @output must be open. Call drains_stop() before drains_free(). */
struct drains *drains_new(struct tracer *tracer, struct output *output);
void drains_free(struct drains *drains);

/* Start the threads. */
int drains_run(struct drains *drains);

/* End the threads, and collect what the rings still have. Returns the first error. */
int drains_stop(struct drains *drains);

/* Becomes readable if the drains cannot go on: after an error, or at --max-size. */
int drains_fd(const struct drains *drains);

/* Returns a time before which the drains have written all the trace. */
uint64_t drains_whole_until(const struct drains *drains);

#endif
