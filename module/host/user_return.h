/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns the one user-return notifier that we have on each CPU. It stays registered across
 * switches. A CPU's notifier must go when its claim does, since an offline CPU cannot be asked to
 * remove it at unload. The functions act on this CPU, with interrupts off.
 */
#ifndef PTCAP_USER_RETURN_H
#define PTCAP_USER_RETURN_H

#include "compat/compat.h"

void pt_user_return_register(void (*on_user_return)(struct user_return_notifier *notifier));
void pt_user_return_unregister(void);

#endif
