/* SPDX-License-Identifier: GPL-2.0 */
/* --after: the time between a trigger's hit and its snapshot, in which the trace goes on. */
#ifndef PTCAP_RECORD_AFTER_H
#define PTCAP_RECORD_AFTER_H

#include "probes/triggers.h"

/* Returns for how many milliseconds to wait before asking again, 0 if it is over, or an error. */
int after_wait_ms(const struct trigger_hit *hit, uint64_t after_ns);

/* Freeze the capture, and note in @hit when its trace ended. */
int after_end(struct trigger_hit *hit, uint64_t after_ns);

#endif
