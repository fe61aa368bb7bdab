/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reaches, through exported symbols, the parts of perf that only built-in code can name: other
 * PMUs, and the checks on a new event. All of these may sleep.
 */
#ifndef PTCAP_PERF_CORE_H
#define PTCAP_PERF_CORE_H

#include <linux/perf_event.h>

#define BUILT_IN_PMU "intel_pt"

void pt_set_pmu_bus(const struct pmu *registered);
int pt_find_pmu_type(const char *name);
ssize_t pt_show_built_in(const char *directory, const char *file, char *page);
struct perf_event *pt_create_cpu_event(const char *pmu, struct perf_event_attr *attr, int cpu);
int pt_admit_event(struct perf_event *event);
int pt_check_cpu_right(const struct perf_event *event);

#endif
