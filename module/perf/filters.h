/* SPDX-License-Identifier: GPL-2.0 */
/* Turns perf's address filters into the ranges of a struct pt_event. */
#ifndef PTCAP_FILTERS_H
#define PTCAP_FILTERS_H

#include <linux/perf_event.h>

int pt_event_addr_filters_validate(struct list_head *filters);
void pt_event_addr_filters_sync(struct perf_event *event);

#endif
