/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the hold of PTCAP_LOSSLESS, in which a thread sleeps until its reader has made room. */
#ifndef PTCAP_HOLD_H
#define PTCAP_HOLD_H

#include "task/data.h"

/* Whether this CPU traces for a lossless capture of @data's thread. Interrupts are off. */
bool pt_hold_applies(const struct pt_task *data);

/* Holds the current thread if one of its rings is too full. Interrupts are off. */
void pt_hold_on_user_return(struct pt_task *data);

void pt_hold_init(void);
void pt_hold_exit(void);

#endif
