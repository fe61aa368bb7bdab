/* SPDX-License-Identifier: GPL-2.0 */
/* Streaming: a thread for each CPU moves its trace from the ring to the file. */
#ifndef PTCAP_RECORD_DRAIN_H
#define PTCAP_RECORD_DRAIN_H

#include "record/output.h"

/* Trace that comes slowly is collected, and the file flushed, this often. */
#define FLUSH_INTERVAL_MS 500

struct drains;

/* @output is open. *@drains is set also on failure. */
int drains_start(struct drains **drains, struct tracer *tracer, struct output *output);

/* Becomes readable if they cannot go on: after an error, or at --max-size. */
int drains_fd(const struct drains *drains);

/* They have written all the trace from before this time. */
uint64_t drains_whole_until(const struct drains *drains);

/* Stop the trace, collect the rest of it, and free @drains. Returns the first error. */
int drains_finish(struct drains *drains);

#endif
