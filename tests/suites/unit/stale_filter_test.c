// SPDX-License-Identifier: GPL-2.0
/* Which forks, execs and mappings may leave a thread with the wrong address for a filter. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/events/stale_filter.h"
#include "sideband/build_id.h"
#include "unit.h"
#include "util/array.h"

#define NEVER 0

/*
 * Each step is a letter and the digit of a process, and its time is its place, from 1. Process 1
 * is the target. "f12" forks 2 from 1, "t1" starts a thread, and "e1" is an exec. "m1" maps the
 * file by its build ID, "i1" by its inode, and "p1" is such a mapping from /proc. "o1" maps another.
 */
static const struct story {
	const char *steps;
	uint64_t gap_at, gap_at_with_swaps;
} stories[] = {
	{ "e1 m1 t1 t1 o1",		NEVER,	NEVER },
	{ "e1 t1 o1 m1 m1",		4,	4 },
	{ "t1 i1",			2,	2 },
	{ "t1 p1",			NEVER,	NEVER },
	{ "t1 e1 m1",			NEVER,	NEVER },
	{ "t1 f12 m2",			NEVER,	NEVER },
	{ "f12 t2 f12 m2",		NEVER,	NEVER },
	{ "f12 e2 m2 f13 e3 m3",	NEVER,	NEVER },
	{ "f12 f23 e3 o3",		NEVER,	NEVER },
	{ "f12 f23 e3 m3",		NEVER,	4 },
	{ "f12 f23 e2 m2",		NEVER,	4 },
	{ "f12 e2 m2 f23 f23",		NEVER,	NEVER },
	{ "f12 e2 m2 f23 e3",		NEVER,	5 },
	{ "p1 f12 f23 e3",		NEVER,	4 },
	{ "f12 f23 f13 m3",		NEVER,	NEVER },
};

static void add_step(struct records *out, const char *step, uint64_t time, int fd)
{
	uint32_t pid = step[1] - '0', child = step[0] == 'f' ? (uint32_t)(step[2] - '0') : pid;
	const struct perf_sample_id id = { .pid = pid, .tid = pid, .time = step[0] == 'p' ? 0 : time };
	const struct perf_record_fork fork = { .header.type = PERF_RECORD_FORK, .pid = child, .ppid = pid,
					       .tid = step[0] == 't' ? 100 : child };
	const struct perf_record_comm exec = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 0 }, pid, pid };
	struct perf_record_mmap2 map = { .header.type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid };
	struct build_id build_id = build_id_of_file(fd);
	struct stat status;

	ck_assert(build_id.size && !fstat(fd, &status));
	map.ino = status.st_ino;
	if (strchr("mo", step[0])) {
		build_id.bytes[0] ^= step[0] == 'o';
		map.header.misc = PERF_RECORD_MISC_MMAP_BUILD_ID;
		map.build_id_size = build_id.size;
		memcpy(map.build_id, build_id.bytes, sizeof(build_id.bytes));
	}
	if (strchr("ft", step[0]))
		records_add(out, &fork, sizeof(fork), NULL, &id);
	else if (step[0] == 'e')
		records_add(out, &exec, sizeof(exec), "name", &id);
	else
		records_add(out, &map, sizeof(map), "file", &id);
}

static uint64_t time_of_gap(const char *steps, const struct number_set *kept_apart)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	const struct address_filters filters = { .fds = &fd, .nr_fds = 1 };
	struct ledger *ledger = ledger_new();
	struct stale_filter_finder *finder = stale_filter_finder_new(&filters, kept_apart, ledger);
	struct records records = { 0 };
	struct trace_gap *gaps;
	uint64_t time = 0;
	size_t count;

	for (const char *step = steps; *step; step += strspn(step, " ")) {
		add_step(&records, step, ++time, fd);
		step += strcspn(step, " ");
	}
	for_each_record(record, &records)
		stale_filter_finder_add(finder, record);
	gaps = ledger_list(ledger, &count);
	ck_assert_uint_le(count, 1);
	ck_assert(!count || (gaps->cause == PTCAP_GAP_NOT_FOLLOWED && gaps->time && !gaps->duration_ns));
	time = count ? gaps->time : NEVER;

	free(gaps);
	records_free(&records);
	stale_filter_finder_free(finder);
	ledger_free(ledger);
	close(fd);
	return time;
}

START_TEST(a_gap_begins_where_a_thread_may_get_the_wrong_address)
{
	const struct story *story = &stories[_i];
	int target = 1;

	ck_assert_uint_eq(time_of_gap(story->steps, NULL), story->gap_at);
	ck_assert_uint_eq(time_of_gap(story->steps, &(struct number_set){ &target, 1 }),
			  story->gap_at_with_swaps);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_gap_begins_where_a_thread_may_get_the_wrong_address, 0,
			    ARRAY_SIZE(stories));
}
