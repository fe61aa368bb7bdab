/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks of a snapshot. */
#ifndef PTCAP_RECORD_STACK_H
#define PTCAP_RECORD_STACK_H

#include "record/snapshot.h"
#include "sideband/binaries.h"
#include "sideband/history.h"

/* Set the frames of @snapshot, whose note is filled in. After a @hit, call it before the thaw. */
int stacks_read(struct snapshot *snapshot, const struct trigger_hit *hit, struct history *history);

/* Name the frames that stacks_read() has set. The threads may be gone by now. */
void stacks_name(struct snapshot *snapshot, struct history *history, struct binaries *binaries);

void stacks_free(struct snapshot *snapshot);

#endif
