/* SPDX-License-Identifier: GPL-2.0 */
/* Makes and frees followers, and keeps the hooks that only they need. All of this sleeps. */
#ifndef PTCAP_FOLLOW_H
#define PTCAP_FOLLOW_H

#include "task/follower.h"

int pt_follow_init(void);
void pt_follow_exit(void);

/*
 * The callers of the functions below exclude each other. For as long as a follower exists, they
 * must hold pt_hooks_get() and pt_reserve_get().
 */
int pt_follow_start(struct pt_capture *capture);
void pt_follow_stop(struct pt_capture *capture);

/* These perform PTCAP_VERB_FOLLOW and PTCAP_VERB_LOG. */
int pt_follow_add_target(struct pt_follower *follower, void __user *argument);
int pt_follow_add_log(struct pt_follower *follower, void __user *argument);

#endif
