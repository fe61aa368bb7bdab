// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"
#include "host/tracepoints.h"

static void pt_match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct pt_hook *hook = data;

	if (!strcmp(tracepoint->name, hook->name))
		hook->tracepoint = tracepoint;
}

static int pt_hook_register(struct pt_hook *hook)
{
	if (!hook->tracepoint)
		for_each_kernel_tracepoint(pt_match_tracepoint, hook);
	if (!hook->tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(hook->tracepoint, hook->probe, NULL);
}

static void pt_hooks_unregister(struct pt_hook *hooks, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(hooks[count].tracepoint, hooks[count].probe, NULL);
}

int pt_hook_set_get(struct pt_hook_set *set)
{
	unsigned int i;

	for (i = 0; !set->users && i < set->count; i++) {
		int err = pt_hook_register(&set->hooks[i]);

		if (err) {
			pt_hooks_unregister(set->hooks, i);
			return err;
		}
	}
	set->users++;
	return 0;
}

void pt_hook_set_put(struct pt_hook_set *set)
{
	if (!--set->users)
		pt_hooks_unregister(set->hooks, set->count);
}
