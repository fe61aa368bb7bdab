// SPDX-License-Identifier: GPL-2.0
#include "sideband/history.h"

#define MAX_LASTING (1 << 20)

static bool is_lasting(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_TEXT_POKE || record->type == PERF_RECORD_KSYMBOL ||
	       record->type == PERF_RECORD_LOST;
}

/*
 * Moves the log's oldest records into @history->before, up to @len bytes or up to @time. Returns
 * the time of the last one moved.
 */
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

void history_forget(struct history *history, uint64_t time)
{
	fold(history, SIZE_MAX, time);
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
