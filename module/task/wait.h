/* SPDX-License-Identifier: GPL-2.0 */
/* Owns waits: a thread that has hit a probe sleeps until the reader has set another probe. */
#ifndef PTCAP_WAIT_H
#define PTCAP_WAIT_H

#include "core/capture.h"

/* These perform PTCAP_VERB_WAIT, PTCAP_VERB_WAIT_UNTIMED and PTCAP_VERB_GO_ON. */
u64 pt_wait_begin(struct pt_capture *capture);
u64 pt_wait_begin_untimed(struct pt_capture *capture);
u64 pt_wait_end_one(struct pt_capture *capture);

/* Ends all waits, present and future. This may sleep. */
void pt_wait_end_all(struct pt_capture *capture);

#endif
