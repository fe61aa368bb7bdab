// SPDX-License-Identifier: GPL-2.0
#include "perfdata/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

struct entry {
	struct trace_gap gap;
	bool is_written;
};

struct ledger {
	pthread_mutex_t lock;
	struct entry *entries;
	size_t count;
	/* @earlier leaves out the present file. */
	struct gap_totals totals, earlier;
};

struct ledger *ledger_new(void)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	pthread_mutex_init(&ledger->lock, NULL);
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->entries);
	free(ledger);
}

static void widen(struct trace_gap *gap, const struct trace_gap *other)
{
	uint64_t end = MAX(gap_end(gap), gap_end(other));

	gap->time = MIN(gap->time, other->time);
	gap->duration_ns = end == UINT64_MAX ? 0 : end - gap->time;
	gap->of_switches = false;
	if (gap->owner.cpu != other->owner.cpu)
		gap->owner.cpu = -1;
	if (gap->owner.tid != other->owner.tid)
		gap->owner.tid = -1;
}

/* Merge the gaps of each cause into one, among either the written entries or the others. */
static void merge_entries(struct ledger *ledger, bool are_written)
{
	struct trace_gap *merged[PTCAP_NR_GAP_CAUSES] = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < ledger->count; i++) {
		const struct entry entry = ledger->entries[i];
		struct trace_gap **same = &merged[entry.gap.cause];

		if (entry.is_written == are_written && *same) {
			widen(*same, &entry.gap);
			continue;
		}
		ledger->entries[kept] = entry;
		if (entry.is_written == are_written)
			*same = &ledger->entries[kept].gap;
		kept++;
	}
	ledger->count = kept;
}

static void make_room(struct ledger *ledger)
{
	merge_entries(ledger, true);
	if (ledger->count > LEDGER_SIZE / 2)
		merge_entries(ledger, false);
}

static void count_gap(struct gap_totals *totals, const struct trace_gap *gap)
{
	totals->by_cause[gap->cause]++;
	if (gap->program[0])
		memcpy(totals->detached, gap->program, sizeof(totals->detached));
}

void ledger_add(struct ledger *ledger, const struct trace_gap *gap)
{
	/* An overflow needs no note: it is found as a packet in trace that the file has. */
	bool is_written = gap->cause == PTCAP_GAP_HARDWARE_OVERFLOW;

	pthread_mutex_lock(&ledger->lock);
	if (ledger->count == LEDGER_SIZE)
		make_room(ledger);
	*ARRAY_APPEND(ledger->entries, ledger->count) = (struct entry){ *gap, is_written };
	if (is_written)
		count_gap(&ledger->totals, gap);
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_add_not_followed(struct ledger *ledger, int32_t tid, uint64_t from, uint64_t until)
{
	ledger_add(ledger, &(struct trace_gap){ .owner = { -1, tid }, .time = from,
						.duration_ns = until ? MAX(until, from + 1) - from : 0,
						.cause = PTCAP_GAP_NOT_FOLLOWED });
}

void ledger_write(struct ledger *ledger, uint64_t time, struct records *notes)
{
	pthread_mutex_lock(&ledger->lock);
	for (size_t i = 0; i < ledger->count; i++) {
		struct entry *entry = &ledger->entries[i];

		if (entry->is_written || entry->gap.time > time)
			continue;
		records_add_gap(notes, &entry->gap);
		count_gap(&ledger->totals, &entry->gap);
		entry->is_written = true;
	}
	pthread_mutex_unlock(&ledger->lock);
}

struct trace_gap *ledger_list(struct ledger *ledger, size_t *count)
{
	struct trace_gap *gaps;

	pthread_mutex_lock(&ledger->lock);
	*count = ledger->count;
	gaps = xcalloc(*count + 1, sizeof(*gaps));
	for (size_t i = 0; i < *count; i++)
		gaps[i] = ledger->entries[i].gap;
	pthread_mutex_unlock(&ledger->lock);
	return gaps;
}

struct gap_totals ledger_totals(struct ledger *ledger)
{
	struct gap_totals totals;

	pthread_mutex_lock(&ledger->lock);
	totals = ledger->totals;
	pthread_mutex_unlock(&ledger->lock);
	return totals;
}

/*
 * Tells whether the next file has @gap too, as a thread or CPU is still untraced. Gaps in trace and
 * sideband are not carried over: each file finds its own.
 */
static bool outlasts_file(const struct trace_gap *gap)
{
	return !gap->duration_ns && gap->cause > PTCAP_GAP_SIDEBAND_LOST;
}

void ledger_end_file(struct ledger *ledger, bool is_kept)
{
	size_t count = 0;

	pthread_mutex_lock(&ledger->lock);
	for (size_t i = 0; i < ledger->count; i++) {
		const struct entry entry = ledger->entries[i];

		if (!entry.is_written || outlasts_file(&entry.gap))
			ledger->entries[count++] = (struct entry){ .gap = entry.gap };
	}
	ledger->count = count;
	if (is_kept)
		ledger->earlier = ledger->totals;
	else
		ledger->totals = ledger->earlier;
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_correct(struct ledger *ledger, const struct trace_gap *gaps, size_t count,
		    uint64_t more_overflows)
{
	pthread_mutex_lock(&ledger->lock);
	ledger->totals = ledger->earlier;
	ledger->totals.by_cause[PTCAP_GAP_HARDWARE_OVERFLOW] += more_overflows;
	for (size_t i = 0; i < count; i++)
		if (gaps[i].cause < PTCAP_NR_GAP_CAUSES)
			count_gap(&ledger->totals, &gaps[i]);
	pthread_mutex_unlock(&ledger->lock);
}
