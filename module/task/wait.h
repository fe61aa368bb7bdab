/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that has hit a probe waits for the reader to set another. */
#ifndef PTCAP_WAIT_H
#define PTCAP_WAIT_H

#include "core/capture.h"

/* These perform PTCAP_VERB_WAIT and PTCAP_VERB_GO_ON. */
u64 pt_wait_begin(struct pt_capture *capture);
u64 pt_wait_begin_untimed(struct pt_capture *capture);
u64 pt_wait_end_one(struct pt_capture *capture);

/* This sleeps. */
void pt_wait_end_all(struct pt_capture *capture);

#endif
