/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs that stop and restart a capture. Each runs with interrupts off, perhaps in NMI. */
#ifndef PTCAP_FREEZE_H
#define PTCAP_FREEZE_H

#include "core/capture.h"

u64 pt_pause(struct pt_capture *capture);
u64 pt_resume(struct pt_capture *capture);

u64 pt_freeze(struct pt_capture *capture);
u64 pt_thaw(struct pt_capture *capture);
u64 pt_freeze_next_frame(struct pt_capture *capture);

u64 pt_fire(struct pt_capture *capture);
u64 pt_fire_later(struct pt_capture *capture);
u64 pt_passed_over(struct pt_capture *capture);

#endif
