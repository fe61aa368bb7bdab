/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts the records of all tracking rings in the order of their times. The rings are read one after
 * the other, so a record's place is known only when each has been read again since it was written.
 */
#ifndef PTCAP_RECORD_EVENTS_IN_ORDER_H
#define PTCAP_RECORD_EVENTS_IN_ORDER_H

#include "perfdata/records.h"

/* It starts zeroed, and its owner frees @waiting. */
struct in_order {
	struct records waiting;
	uint64_t settled;	/* the latest time among earlier readings */
};

/* @records is one reading of all the rings. @take gets each of them by the end of the next call. */
void in_order_add(struct in_order *order, const struct records *records,
		  void (*take)(void *context, const struct perf_event_header *record), void *context);

#endif
