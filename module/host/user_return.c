// SPDX-License-Identifier: GPL-2.0
#include "core/context.h"
#include "host/user_return.h"

/* Its on_user_return is set for exactly as long as it is registered. */
static DEFINE_PER_CPU(struct user_return_notifier, pt_user_return);

void pt_user_return_register(void (*on_user_return)(struct user_return_notifier *notifier))
{
	struct user_return_notifier *notifier = this_cpu_ptr(&pt_user_return);

	if (notifier->on_user_return || this_cpu_read(pt_cpu.state) == PT_CPU_ABSENT)
		return;
	notifier->on_user_return = on_user_return;
	user_return_notifier_register(notifier);
}

void pt_user_return_unregister(void)
{
	struct user_return_notifier *notifier = this_cpu_ptr(&pt_user_return);

	if (notifier->on_user_return)
		user_return_notifier_unregister(notifier);
	notifier->on_user_return = NULL;
}
