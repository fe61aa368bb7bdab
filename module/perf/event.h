/* SPDX-License-Identifier: GPL-2.0 */
/* Opens and destroys the events of both PMUs that trace. */
#ifndef PTCAP_EVENT_H
#define PTCAP_EVENT_H

#include <linux/perf_event.h>

/* Checks @event, takes what it needs, and sets its pmu_private and its destroy. This sleeps. */
int pt_event_open(struct perf_event *event);

#endif
