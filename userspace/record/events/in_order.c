// SPDX-License-Identifier: GPL-2.0
#include "record/events/in_order.h"

#include <sys/param.h>

void in_order_add(struct in_order *order, const struct records *records,
		  void (*take)(void *context, const struct perf_event_header *record), void *context)
{
	uint64_t settled = order->settled;
	size_t taken = 0;

	records_put(&order->waiting, records->buf, records->len);
	records_sort(&order->waiting);
	for_each_record(record, &order->waiting) {
		uint64_t time = record_id(record)->time;

		order->settled = MAX(order->settled, time);
		if (time > settled)
			continue;
		take(context, record);
		taken += record->size;
	}
	records_drop(&order->waiting, taken);
}
