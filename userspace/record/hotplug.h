/* SPDX-License-Identifier: GPL-2.0 */
/* Noticing the CPUs that run without our events. */
#ifndef PTCAP_RECORD_HOTPLUG_H
#define PTCAP_RECORD_HOTPLUG_H

#include "record/output.h"

/* Starts zeroed. */
struct hotplug_finder {
	struct cpu_activity *cpus;	/* by number */
	size_t count;
};

/* Give @output a gap for each such CPU, once. The first call comes before tracing is live. */
int hotplug_finder_check(struct hotplug_finder *finder, struct output *output);
void hotplug_finder_free(struct hotplug_finder *finder);

#endif
