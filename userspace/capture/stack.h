/* SPDX-License-Identifier: GPL-2.0 */
/* The call stack of the thread that fired a trigger. */
#ifndef PTCAP_CAPTURE_STACK_H
#define PTCAP_CAPTURE_STACK_H

#include "capture/history.h"
#include "capture/output.h"

/* Set the frames of @snapshot. The capture must still be frozen. */
int stack_read(const struct trigger_hit *hit, struct snapshot *snapshot);

/* Set their names, which are to be freed. The thread may be gone. */
void stack_name(struct snapshot *snapshot, struct history *history, struct binaries *binaries);

#endif
