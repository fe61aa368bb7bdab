// SPDX-License-Identifier: GPL-2.0
/* Picking the target's records out of the whole machine's, and its switches out of the module's log. */
#include <stdlib.h>

#include "perfdata/scheduling.h"
#include "record/events/membership.h"
#include "record/events/runs.h"
#include "unit.h"
#include "util/array.h"

/* The kernel hands out these PIDs last, so /proc has none of them. */
enum { MEMBER = 4194000, CHILD, STRANGER };

static void add_fork(struct records *out, uint32_t parent, uint32_t child, uint64_t time)
{
	const struct perf_record_fork fork = { { PERF_RECORD_FORK, 0, 0 }, child, parent, child, parent, time };

	records_add(out, &fork, sizeof(fork), NULL, &(struct perf_sample_id){ .pid = parent, .time = time });
}

static void add_map(struct records *out, uint32_t pid, const char *name, uint64_t time)
{
	const struct perf_record_mmap2 map = { .header.type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid,
					       .start = time << 12, .len = 0x1000 };

	records_add(out, &map, sizeof(map), name, &(struct perf_sample_id){ .pid = pid, .time = time });
}

/* Sifts @records with one entry of news, if @type is not 0, and expects mappings of these files. */
static void expect_maps(struct membership *membership, struct records *records,
			struct ptcap_log_entry news, uint64_t now, const char *names)
{
	char found[32] = "", *end = found;

	membership_sift(membership, records, &news, news.type != 0, now);
	for_each_record(record, records)
		if (record->type == PERF_RECORD_MMAP2)
			*end++ = ((struct perf_record_mmap2 *)record)->filename[0];
	ck_assert_str_eq(found, names);
	records_free(records);
}

static struct ptcap_log_entry news_of(enum ptcap_log_type type, uint32_t pid, uint64_t time)
{
	return (struct ptcap_log_entry){ .time = time, .type = type, .pid = pid, .tid = pid };
}

static const struct ptcap_log_entry no_news;

START_TEST(a_mapping_waits_for_the_fork_that_another_ring_has)
{
	struct membership *membership = membership_new(PTCAP_FOLLOW_PROCESS, NULL);
	struct records records = { 0 };

	add_map(&records, MEMBER, "a", 2);
	add_map(&records, STRANGER, "x", 3);
	add_map(&records, CHILD, "b", 12);
	expect_maps(membership, &records, news_of(PTCAP_LOG_JOINED, MEMBER, 1), 10, "a");
	add_fork(&records, MEMBER, CHILD, 11);
	expect_maps(membership, &records, no_news, 20, "b");

	/* A stranger's child gets the same PID. */
	add_fork(&records, STRANGER, CHILD, 21);
	add_map(&records, CHILD, "y", 22);
	expect_maps(membership, &records, no_news, 30, "");
	membership_free(membership);
}

START_TEST(a_process_brings_its_mappings_into_a_cgroup)
{
	struct membership *membership = membership_new(PTCAP_FOLLOW_CGROUP, NULL);
	struct records records = { 0 };

	add_map(&records, STRANGER, "a", 1);
	add_fork(&records, STRANGER, CHILD, 2);
	add_map(&records, STRANGER, "x", 3);
	expect_maps(membership, &records, no_news, 10, "");
	add_map(&records, CHILD, "b", 12);
	expect_maps(membership, &records, news_of(PTCAP_LOG_JOINED, CHILD, 11), 20, "ab");
	add_map(&records, CHILD, "c", 21);
	add_map(&records, CHILD, "y", 23);
	expect_maps(membership, &records, news_of(PTCAP_LOG_LEFT, CHILD, 22), 30, "c");
	membership_free(membership);
}

START_TEST(the_log_becomes_switches_and_gaps)
{
	const struct ptcap_log_entry log[] = {
		{ .time = 1000, .type = PTCAP_LOG_NAME, .name = "waker" },
		{ .time = 1000, .type = PTCAP_LOG_IN_WOKEN, .wake_delay = 2, .tid = MEMBER, .other_tid = 7 },
		{ .time = 1001, .type = PTCAP_LOG_NO_EVENT, .tid = MEMBER },
		{ .time = 1500, .type = PTCAP_LOG_OUT_SLEEPING, .syscall = 202, .tid = MEMBER },
	};
	struct ledger *ledger = ledger_new();
	struct runs *runs = runs_new(3, ledger);
	const struct ptcap_switch *in, *out;
	struct records records = { 0 };
	struct trace_gap *gaps;
	size_t count;

	/* A reading can end between a name and its entry. */
	runs_convert(runs, log, 1, &records);
	runs_convert(runs, log + 1, ARRAY_SIZE(log) - 1, &records);
	in = ptcap_switch_of(records_at(&records, 0));
	out = ptcap_switch_of(records_at(&records, in->header.size));
	ck_assert_str_eq(in->other_name, "waker");
	ck_assert_int_eq(in->woken_at, 1000 - (2 << PTCAP_LOG_DELAY_SHIFT));
	ck_assert_int_eq(out->header.misc, PERF_RECORD_MISC_SWITCH_OUT);
	ck_assert_int_eq(out->syscall, 202);
	ck_assert_str_eq(out->other_name, "");

	gaps = ledger_list(ledger, &count);
	ck_assert_int_eq(count, 1);
	ck_assert_int_eq(gaps[0].cause, PTCAP_GAP_CPU_HOTPLUG);
	ck_assert_int_eq(gaps[0].owner.cpu, 3);
	ck_assert_int_eq(gap_end(&gaps[0]), 1500);
	free(gaps);
	records_free(&records);
	runs_free(runs);
	ledger_free(ledger);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_mapping_waits_for_the_fork_that_another_ring_has);
	tcase_add_test(tests, a_process_brings_its_mappings_into_a_cgroup);
	tcase_add_test(tests, the_log_becomes_switches_and_gaps);
}
