/* SPDX-License-Identifier: GPL-2.0 */
/* Noticing the CPUs that run without our events. */
#ifndef PTCAP_CAPTURE_HOTPLUG_H
#define PTCAP_CAPTURE_HOTPLUG_H

#include "capture/output.h"

/* Starts zeroed. */
struct hotplug_watch {
	struct watched_cpu *cpus;	/* by number */
	size_t count;
};

/* Give @output a gap for each such CPU, once. The first call comes before tracing is live. */
int hotplug_watch_check(struct hotplug_watch *watch, struct output *output);
void hotplug_watch_free(struct hotplug_watch *watch);

#endif
