// SPDX-License-Identifier: GPL-2.0
#include "sideband/switches.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/array.h"

/* Past this size the oldest exits are dropped, which only makes old turns seem longer. */
#define MAX_EXITS_SIZE (256 << 10)

struct switch_log {
	size_t limit;
	uint64_t horizon;
	size_t written;		/* the length of @records when they were last taken */
	struct records records, exits;
};

struct switch_log *switch_log_new(size_t limit)
{
	struct switch_log *log = xcalloc(1, sizeof(*log));

	log->limit = limit;
	return log;
}

void switch_log_free(struct switch_log *log)
{
	records_free(&log->records);
	records_free(&log->exits);
	free(log);
}

/* Returns the offset of the last two records up to @time. One of them says who ran at @time. */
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

/* Returns the time of the record that ends the oldest quarter of @records. */
static uint64_t time_of_quarter(const struct records *records)
{
	uint64_t time = 0;

	for_each_record(record, records) {
		if (records_offset(records, record) > records->len / 4)
			break;
		time = record_id(record)->time;
	}
	return time;
}

void switch_log_distrust(struct switch_log *log, uint64_t time)
{
	log->horizon = MAX(log->horizon, time);
}

uint64_t switch_log_horizon(const struct switch_log *log)
{
	return log->horizon;
}

void switch_log_forget(struct switch_log *log, uint64_t time)
{
	size_t dropped = switches_needed_at(&log->records, time);

	records_drop(&log->records, dropped);
	log->written -= MIN(log->written, dropped);
	if (dropped)
		switch_log_distrust(log, time);
	records_drop(&log->exits, switches_needed_at(&log->exits, time));
}

void switch_log_add(struct switch_log *log, const struct perf_event_header *record)
{
	if (log->records.len + record->size > log->limit)
		switch_log_forget(log, time_of_quarter(&log->records));
	records_copy(&log->records, record);
}

void switch_log_add_exit(struct switch_log *log, const struct perf_event_header *record)
{
	struct records *exits = &log->exits;

	if (exits->len > MAX_EXITS_SIZE)
		records_drop(exits, switches_needed_at(exits, time_of_quarter(exits)));
	records_copy(exits, record);
}

void switch_log_take(struct switch_log *log, uint64_t since, bool is_new, struct records *out)
{
	size_t from = MAX(switches_needed_at(&log->records, since), is_new ? 0 : log->written);

	if (from < log->records.len)
		records_put(out, log->records.buf + from, log->records.len - from);
	log->written = log->records.len;
}

static uint64_t last_end(const struct turns *turns)
{
	return turns->count ? turns->list[turns->count - 1].until : 0;
}

static void begin_turn(struct turns *turns, uint32_t tid, uint64_t time)
{
	const struct turn turn = { MAX(time, last_end(turns)), UINT64_MAX, tid };

	*ARRAY_APPEND(turns->list, turns->count) = turn;
}

static void apply_record(struct turns *turns, const struct perf_event_header *record)
{
	const struct perf_sample_id *id = record_id(record);
	uint32_t tid = record->type == PERF_RECORD_LOST ? ANY_THREAD : id->tid;
	bool is_exit = record->type == PERF_RECORD_EXIT;
	bool leaves = is_exit || (record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	struct turn *open;

	/* A thread that leaves with no switch-in was running already when its events began. */
	if (last_end(turns) != UINT64_MAX)
		begin_turn(turns, tid, leaves ? 0 : id->time);
	open = &turns->list[turns->count - 1];
	if (open->tid == tid ? !leaves : is_exit)
		return;
	open->until = MAX(open->from, id->time);
	if (!leaves)
		begin_turn(turns, tid, id->time);
}

struct turns switch_log_turns(const struct switch_log *log, uint64_t traced_at)
{
	const struct perf_event_header *exit = records_at(&log->exits, 0);
	const struct perf_event_header *record = records_at(&log->records, 0);
	struct turns turns = { 0 };

	if (log->horizon)
		*ARRAY_APPEND(turns.list, turns.count) = (struct turn){ 0, log->horizon, ANY_THREAD };
	while (record || exit) {
		bool exit_is_next = !record || (exit && record_id(exit)->time < record_id(record)->time);
		const struct records *source = exit_is_next ? &log->exits : &log->records;
		const struct perf_event_header **next = exit_is_next ? &exit : &record;

		apply_record(&turns, *next);
		*next = records_at(source, records_offset(source, *next) + (*next)->size);
	}
	if (traced_at > last_end(&turns))
		begin_turn(&turns, ANY_THREAD, 0);
	return turns;
}

const struct turn *turns_find(const struct turns *turns, uint32_t tid, uint64_t from, uint64_t until)
{
	const struct turn *list = turns->list;

	for (size_t i = BISECT(at, turns->count, list[at].until <= from);
	     from < until && i < turns->count && list[i].from < until; i++)
		if (tid == ANY_THREAD || list[i].tid == ANY_THREAD || list[i].tid == tid)
			return &list[i];
	return NULL;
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
