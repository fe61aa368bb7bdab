// SPDX-License-Identifier: GPL-2.0
/* The flight recorder's sideband: bounded, and still enough for the trace that is kept. */
#include <stdlib.h>

#include "sideband/existing.h"
#include "sideband/history.h"
#include "sideband/switches.h"
#include "unit.h"

#define SERVER	10
#define CODE	0x400000

static struct perf_sample_id id_of(uint32_t tid, uint64_t time)
{
	return (struct perf_sample_id){ .pid = tid, .tid = tid, .time = time };
}

static void add_map(struct records *out, uint32_t pid, uint64_t start, const char *name,
		    uint64_t time)
{
	const struct perf_record_mmap2 map = { .header.type = PERF_RECORD_MMAP2, .pid = pid,
					       .tid = pid, .start = start, .len = 0x1000 };
	const struct perf_sample_id id = id_of(pid, time);

	records_add(out, &map, sizeof(map), name, &id);
}

static void add_task(struct records *out, uint32_t type, uint32_t pid, uint64_t time)
{
	const struct perf_record_fork fork = { { type, 0, 0 }, pid, SERVER, pid, SERVER, time };
	const struct perf_sample_id id = id_of(pid, time);

	records_add(out, &fork, sizeof(fork), NULL, &id);
}

static void add_exec(struct records *out, uint32_t pid, uint64_t time)
{
	const struct perf_record_comm comm = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 0 },
					       pid, pid };
	const struct perf_sample_id id = id_of(pid, time);

	records_add(out, &comm, sizeof(comm), "new", &id);
}

static void deliver(struct history *history, struct records *records)
{
	history_add(history, records);
	records_free(records);
}

static void start_server(struct history *history)
{
	struct records records = { 0 };

	existing_add_thread(&records, SERVER, SERVER, "server", 0);
	add_map(&records, SERVER, CODE, "/server", 0);
	deliver(history, &records);
}

static void assert_mapped(struct history *history, uint32_t pid, uint64_t time, const char *name)
{
	const struct perf_record_mmap2 *map;
	struct tasks tasks = { 0 };

	history_state(history, time, &tasks);
	map = tasks_find_map(&tasks, pid, CODE + 1);
	ck_assert_str_eq(map ? map->filename : "", name);
	tasks_free(&tasks);
}

START_TEST(a_child_has_its_parents_code_until_exec_in_any_order_of_arrival)
{
	struct history history = { 0 };
	struct records records = { 0 };

	start_server(&history);
	add_task(&records, PERF_RECORD_EXIT, 11, 400);
	add_map(&records, 11, CODE, "/child", 300);
	add_exec(&records, 11, 200);
	add_task(&records, PERF_RECORD_FORK, 11, 100);
	deliver(&history, &records);

	assert_mapped(&history, 11, 50, "");
	assert_mapped(&history, 11, 150, "/server");
	assert_mapped(&history, 11, 250, "");
	assert_mapped(&history, 11, 350, "/child");
	assert_mapped(&history, 11, 450, "");
	history_free(&history);
}

/*
 * Fork @count children, of which all but the PID @first exit. Returns the
 * time after the last record.
 */
static uint64_t churn(struct history *history, uint64_t time, uint32_t first, uint32_t count)
{
	for (uint32_t pid = first; pid < first + count; pid++) {
		struct records records = { 0 };

		add_task(&records, PERF_RECORD_FORK, pid, time++);
		add_map(&records, pid, CODE, "/child", time++);
		add_map(&records, SERVER, 2 * CODE, "/plugin", time++);
		if (pid != first)
			add_task(&records, PERF_RECORD_EXIT, pid, time++);
		deliver(history, &records);
	}
	return time;
}

START_TEST(what_has_left_the_log_still_reaches_the_file)
{
	struct history history = { 0 }, file = { 0 };
	struct records records = { 0 };
	uint64_t time = 1;

	start_server(&history);
	for (uint32_t first = 100; first < 200000; first += 100000) {
		time = churn(&history, time, first, 70000);
		ck_assert(history.horizon > time - 4 * 70000 && history.horizon < time);
		ck_assert_uint_le(history.log.len, MAX_TRACKING_LOG);
		ck_assert_uint_eq(history.before.count < 6, true);

		history_take(&history, first == 100, history.horizon, &records);
		ck_assert_uint_le(records.len, MAX_TRACKING_LOG + 4096);
		deliver(&file, &records);
		assert_mapped(&file, SERVER, time, "/server");
		assert_mapped(&file, first, time, "/child");
	}
	history_take(&history, false, time, &records);
	ck_assert_uint_eq(records.len, 0);
	history_free(&history);
	history_free(&file);
}

/* Thread N runs from 100 N to 100 N + 50. */
static void add_switches(struct switch_log *switches, uint32_t first, uint32_t last)
{
	for (uint32_t i = 2 * first; i <= 2 * last + 1; i++) {
		struct {
			struct perf_event_header header;
			struct perf_sample_id id;
		} record = { { PERF_RECORD_SWITCH, i % 2 ? PERF_RECORD_MISC_SWITCH_OUT : 0,
			       sizeof(record) }, id_of(i / 2, 50ULL * i) };

		switch_log_add(switches, &record.header);
	}
}

START_TEST(switches_are_bounded_and_written_once)
{
	struct switch_log *switches = switch_log_new(4000);
	struct records out = { 0 };
	struct turns turns;
	uint64_t horizon;

	add_switches(switches, 1, 1000);
	horizon = switch_log_horizon(switches);
	ck_assert(horizon > 94000 && horizon < 97000);
	switch_log_take(switches, 0, true, &out);
	ck_assert_uint_le(out.len, 4000);
	ck_assert(record_id(records_at(&out, 0))->time < horizon);

	out.len = 0;
	switch_log_take(switches, 99870, true, &out);
	ck_assert_uint_eq(record_id(records_at(&out, 0))->time, 99800);
	out.len = 0;
	add_switches(switches, 1001, 1020);
	switch_log_take(switches, 0, false, &out);
	ck_assert_uint_eq(record_id(records_at(&out, 0))->time, 100100);
	ck_assert_uint_eq(out.len, 40UL * 40);

	turns = switch_log_turns(switches, 0);
	ck_assert(turns_find(&turns, 1010, 101020, 101030));
	ck_assert(turns_find(&turns, 1010, 100000, 102000));
	ck_assert(!turns_find(&turns, 1010, 101060, 102000));
	ck_assert(!turns_find(&turns, 1010, 100000, 100990));
	ck_assert_msg(turns_find(&turns, 7, 0, 102000), "what is forgotten may have been");
	free(turns.list);
	switch_log_free(switches);
	records_free(&out);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_child_has_its_parents_code_until_exec_in_any_order_of_arrival);
	tcase_add_test(tests, what_has_left_the_log_still_reaches_the_file);
	tcase_add_test(tests, switches_are_bounded_and_written_once);
}
