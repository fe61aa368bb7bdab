/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the CPUs that run without our events, as after hotplug or a suspend. */
#ifndef PTCAP_RECORD_EVENTS_HOTPLUG_H
#define PTCAP_RECORD_EVENTS_HOTPLUG_H

#include "util/numbers.h"

struct hotplug;

/* At first no CPU has events. Free *@hotplug also on failure. */
int hotplug_open(struct hotplug **hotplug);
void hotplug_free(struct hotplug *hotplug);

/* Becomes readable when a CPU may have gone or come. */
int hotplug_fd(const struct hotplug *hotplug);

/* Tells whether the time of day has been set since the last call, as it is after a suspend. */
bool hotplug_clock_was_set(struct hotplug *hotplug);

/* Call it just before opening CPU-wide events on @cpu. Returns 0 or -errno, with no error text. */
int hotplug_watch(struct hotplug *hotplug, int cpu);

/* @cpu has only events that outlast hotplug, or has been given up. */
void hotplug_ignore(struct hotplug *hotplug, int cpu);

/* Add to @returned each CPU that has run without events since the last call. @now is the time. */
int hotplug_check(struct hotplug *hotplug, uint64_t now, struct number_set *returned);

/* Returns the last time up to which @cpu is known not to have run without events. */
uint64_t hotplug_whole_until(const struct hotplug *hotplug, int cpu);

#endif
