/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the windows of PTCAP_WINDOWED, outside which a thread is not traced. */
#ifndef PTCAP_WINDOW_H
#define PTCAP_WINDOW_H

#include "core/capture.h"

/* These perform PTCAP_VERB_ENTER and PTCAP_VERB_LEAVE. */
u64 pt_window_enter(struct pt_capture *capture);
u64 pt_window_leave(struct pt_capture *capture);

#endif
