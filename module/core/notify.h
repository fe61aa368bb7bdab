/* SPDX-License-Identifier: GPL-2.0 */
/* Carries out pt_gates_notify(): tells the CPUs that trace for a capture, and its sleepers. */
#ifndef PTCAP_NOTIFY_H
#define PTCAP_NOTIFY_H

#include "core/capture.h"

void pt_notify_init(void);

/* These sleep. Call pt_notify_free() a grace period after the last notification has begun. */
int pt_notify_prepare(struct pt_capture *capture);
void pt_notify_free(struct pt_capture *capture);

#endif
