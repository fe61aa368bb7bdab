/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the kernel's tracepoints, which are registered only while they have users. */
#ifndef PTCAP_TRACEPOINTS_H
#define PTCAP_TRACEPOINTS_H

#include <linux/tracepoint.h>

struct pt_hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
};

/*
 * The tracepoints are not exported, so they are found by name, and take their probe as an untyped
 * pointer. The kernel's check_trace_callback_type_NAME() lets the compiler check the probe's
 * type.
 */
#define PT_HOOK(name, probe) \
	{ #name, __builtin_choose_expr(sizeof((check_trace_callback_type_##name(probe), 0)), probe, NULL) }

/* Hooks that are registered together, in their order */
struct pt_hook_set {
	struct pt_hook *hooks;
	unsigned int count;
	unsigned int users;
};

#define PT_HOOK_SET(hooks) { hooks, ARRAY_SIZE(hooks) }

/* These sleep, and their callers exclude each other. */
int pt_hook_set_get(struct pt_hook_set *set);
void pt_hook_set_put(struct pt_hook_set *set);

#endif
