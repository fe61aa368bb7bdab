/* SPDX-License-Identifier: GPL-2.0 */
/* The argument of -e, in perf's syntax: PMU/TERM,TERM=VALUE/MODIFIERS. */
#ifndef PTCAP_RECORD_EVENTS_EVENT_H
#define PTCAP_RECORD_EVENTS_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "util/numbers.h"

#define DEFAULT_EVENT "ptcap//u"

struct trace_event {
	const char *pmu;
	bool builtin;		/* the PMU is intel_pt */
	bool user, kernel;
	char *terms;
	char *name;		/* as perf would print it */
	uint64_t config[3];

	/* The caller may set these before event_configure(). An empty @cpus means all CPUs. */
	struct number_set cpus;
	bool filtered;
};

/* Check the syntax, which needs no PMU. Free @event also on failure. */
int event_parse(const char *text, struct trace_event *event);

/* Set the config from the defaults and the terms. @pmu is as in pmu.h. */
int event_configure(struct trace_event *event, const char *pmu);

void event_free(struct trace_event *event);

#endif
