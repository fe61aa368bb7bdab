/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks of a snapshot. */
#ifndef PTCAP_CAPTURE_STACK_H
#define PTCAP_CAPTURE_STACK_H

#include "capture/binaries.h"
#include "capture/history.h"
#include "capture/snapshot.h"

/* Set the frames of @snapshot, whose note is filled in. After a @hit, call it before the thaw. */
int stacks_read(struct snapshot *snapshot, const struct trigger_hit *hit, struct history *history);

/* Set their names. The threads may be gone. */
void stacks_name(struct snapshot *snapshot, struct history *history, struct binaries *binaries);

void stacks_free(struct snapshot *snapshot);

#endif
