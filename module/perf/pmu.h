/* SPDX-License-Identifier: GPL-2.0 */
/* Registers the PMUs: for plain trace events, for following, and for control events. */
#ifndef PTCAP_PMU_H
#define PTCAP_PMU_H

#include <linux/perf_event.h>

extern const struct attribute_group *pt_attr_groups[];
extern const struct attribute_group *pt_control_attr_groups[];

extern struct pmu pt_following_pmu;

/* These register and unregister both PMUs that trace. */
int pt_pmu_register(void);
void pt_pmu_unregister(void);

int pt_control_pmu_register(void);
void pt_control_pmu_unregister(void);

#endif
