/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out when a thread may have the wrong addresses for a filter on a file, and enters the gap. */
#ifndef PTCAP_RECORD_EVENTS_STALE_FILTER_H
#define PTCAP_RECORD_EVENTS_STALE_FILTER_H

#include "perfdata/ledger.h"
#include "symbols/filter.h"
#include "util/numbers.h"

struct stale_filter_finder;

/*
 * @kept_apart, which it borrows, has the only processes that cannot swap events with their children.
 * It is NULL if no process can.
 */
struct stale_filter_finder *stale_filter_finder_new(const struct address_filters *filters,
						    const struct number_set *kept_apart,
						    struct ledger *ledger);
void stale_filter_finder_free(struct stale_filter_finder *finder);

/* Give it the tracking records in the order of their times. */
void stale_filter_finder_add(struct stale_filter_finder *finder,
			     const struct perf_event_header *record);

#endif
