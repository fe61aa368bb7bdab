// SPDX-License-Identifier: GPL-2.0
#include "sideband/switches.h"

#include <sys/param.h>

/* Where the last two records up to @time begin. One of them says who ran then. */
static size_t switches_needed_at(const struct records *log, uint64_t time)
{
	size_t last = 0, needed = 0;

	for_each_record(record, log) {
		if (record_id(record)->time > time)
			break;
		needed = last;
		last = records_offset(log, record);
	}
	return needed;
}

void switch_log_forget(struct switch_log *switches, uint64_t time)
{
	size_t dropped = switches_needed_at(&switches->log, time);

	records_drop(&switches->log, dropped);
	switches->written -= MIN(switches->written, dropped);
	if (dropped)
		switches->horizon = MAX(switches->horizon, time);
}

void switch_log_add(struct switch_log *switches, const struct perf_event_header *record)
{
	struct records *log = &switches->log;
	uint64_t time = 0;

	if (log->len + record->size > switches->limit) {
		for_each_record(old, log) {
			if (records_offset(log, old) > log->len / 4)
				break;
			time = record_id(old)->time;
		}
		switch_log_forget(switches, time);
	}
	records_copy(log, record);
}

void switch_log_take(struct switch_log *switches, uint64_t since, struct records *out)
{
	size_t from = MAX(switches_needed_at(&switches->log, since), switches->written);

	if (from < switches->log.len)
		records_put(out, switches->log.buf + from, switches->log.len - from);
	switches->written = switches->log.len;
}

uint64_t time_to_switch_in(const struct records *records, size_t offset,
			   const struct trace_gap *gap)
{
	for (const struct perf_event_header *record; (record = records_at(records, offset));
	     offset += record->size) {
		const struct perf_sample_id *id = record_id(record);

		if ((record->type == PERF_RECORD_SWITCH ||
		     record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		    !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) &&
		    (int32_t)id->cpu == gap->owner.cpu && id->time > gap->time)
			return id->time - gap->time;
	}
	return 0;
}

bool switch_log_ran(const struct switch_log *switches, uint32_t tid, uint64_t from, uint64_t to)
{
	bool running = from < switches->horizon;

	for_each_record(record, &switches->log) {
		const struct perf_sample_id *id = record_id(record);

		if (id->time > to || (id->time > from && running))
			break;
		if (record->type == PERF_RECORD_LOST)
			running = true;
		else
			running = (id->tid == tid || tid == ANY_THREAD) &&
				  !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	}
	return running;
}
