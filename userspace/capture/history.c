// SPDX-License-Identifier: GPL-2.0
#include "capture/history.h"

#include <sys/param.h>

#define MAX_LASTING (1 << 20)

static bool is_lasting(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_TEXT_POKE || record->type == PERF_RECORD_KSYMBOL ||
	       record->type == PERF_RECORD_LOST;
}

/* Take from the log its oldest records, up to @len bytes or @time. Returns the last one's time. */
static uint64_t fold(struct history *history, size_t len, uint64_t time)
{
	uint64_t last = 0;
	size_t folded = 0;

	records_sort(&history->log);
	for_each_record(record, &history->log) {
		if (folded >= len || record_id(record)->time >= time)
			break;
		tasks_apply(&history->before, record);
		if (is_lasting(record) && history->lasting.len < MAX_LASTING)
			records_copy(&history->lasting, record);
		last = record_id(record)->time;
		folded += record->size;
	}
	records_drop(&history->log, folded);
	return last;
}

void history_add(struct history *history, const struct records *records)
{
	for_each_record(record, records) {
		if (record_id(record)->time)
			records_copy(&history->log, record);
		else
			tasks_apply(&history->before, record);
	}
	if (history->log.len > MAX_TRACKING_LOG) {
		history->horizon = fold(history, history->log.len / 2, UINT64_MAX);
		history->file_is_behind = true;
	}
}

static void add_log(const struct history *history, struct records *out)
{
	records_put(out, history->lasting.buf, history->lasting.len);
	records_put(out, history->log.buf, history->log.len);
}

void history_describe(struct history *history, struct records *out)
{
	tasks_describe(&history->before, 0, out);
	add_log(history, out);
}

void history_take(struct history *history, bool first, uint64_t since, struct records *out)
{
	if (first)
		fold(history, SIZE_MAX, since);
	if (first || history->file_is_behind)
		tasks_describe(&history->before, first ? 0 : history->horizon, out);
	add_log(history, out);
	fold(history, SIZE_MAX, UINT64_MAX);
	history->lasting.len = 0;
	history->file_is_behind = false;
}

void history_state(struct history *history, uint64_t time, struct tasks *tasks)
{
	struct records records = { 0 };

	records_sort(&history->log);
	history_describe(history, &records);
	for_each_record(record, &records)
		if (record_id(record)->time <= time)
			tasks_apply(tasks, record);
	records_free(&records);
}

void history_free(struct history *history)
{
	tasks_free(&history->before);
	records_free(&history->log);
	records_free(&history->lasting);
}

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

void switch_log_add(struct switch_log *switches, const struct perf_event_header *record)
{
	struct records *log = &switches->log;
	size_t dropped;

	if (log->len + record->size > switches->limit) {
		for_each_record(old, log) {
			if (records_offset(log, old) > log->len / 4)
				break;
			switches->horizon = record_id(old)->time;
		}
		dropped = switches_needed_at(log, switches->horizon);
		records_drop(log, dropped);
		switches->written -= MIN(switches->written, dropped);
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
			running = id->tid == tid && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	}
	return running;
}
