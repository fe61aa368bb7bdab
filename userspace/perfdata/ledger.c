// SPDX-License-Identifier: GPL-2.0
#include "perfdata/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

#define MAX_GAPS 4096

struct ledger {
	pthread_mutex_t lock;
	struct trace_gap *gaps;
	size_t count;
};

struct ledger *ledger_new(void)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	pthread_mutex_init(&ledger->lock, NULL);
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->gaps);
	free(ledger);
}

/* When the list is full, the new gap replaces the last one. The capture still counts as incomplete. */
void ledger_add(struct ledger *ledger, const struct trace_gap *gap)
{
	pthread_mutex_lock(&ledger->lock);
	ledger->count = MIN(ledger->count, MAX_GAPS - 1);
	*ARRAY_APPEND(ledger->gaps, ledger->count) = *gap;
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_add_not_followed(struct ledger *ledger, int32_t tid, uint64_t from, uint64_t until)
{
	ledger_add(ledger, &(struct trace_gap){ .owner = { -1, tid }, .time = from,
						.duration_ns = until ? MAX(until, from + 1) - from : 0,
						.cause = PTCAP_GAP_NOT_FOLLOWED });
}

struct trace_gap *ledger_take(struct ledger *ledger, size_t *count)
{
	struct trace_gap *gaps;

	pthread_mutex_lock(&ledger->lock);
	gaps = ledger->gaps;
	*count = ledger->count;
	ledger->gaps = NULL;
	ledger->count = 0;
	pthread_mutex_unlock(&ledger->lock);
	return gaps;
}
