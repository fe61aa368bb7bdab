/* SPDX-License-Identifier: GPL-2.0 */
/* Has the module follow the target, in place of perf; see uapi/ptcap_follow.h. */
#ifndef PTCAP_RECORD_EVENTS_FOLLOW_H
#define PTCAP_RECORD_EVENTS_FOLLOW_H

#include "record/events/tracer.h"

/* Returns 1 if the module is to follow the target, 0 if perf is, or an error if neither can. */
int follow_choose(const struct tracer *tracer);

enum ptcap_follow_kind follow_kind(const struct capture_options *options);

/*
 * Returns the attr with which a following event is opened. The file has the tracer's trace_attr
 * instead, since the reader makes that attr's switch records from the module's log.
 */
struct perf_event_attr follow_attr(const struct tracer *tracer);

/* Once the events are open: give the module its logs, and name the target. */
int follow_start(struct tracer *tracer);

#endif
