// SPDX-License-Identifier: GPL-2.0
#include "sideband/existing.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "util/lines.h"
#include "util/process.h"
#include "util/sysfile.h"

void existing_add_thread(struct records *records, pid_t pid, pid_t tid, const char *comm,
			 uint64_t time)
{
	const struct perf_sample_id id = {
		.pid = pid, .tid = tid, .time = time, .id = ID_TRACKING
	};
	const struct perf_record_fork fork = {
		.header = { .type = PERF_RECORD_FORK, .misc = PERF_RECORD_MISC_FORK_EXEC },
		.pid = pid, .tid = tid, .time = time,
		.ppid = pid == tid ? 0 : pid, .ptid = pid == tid ? 0 : pid,
	};
	const struct perf_record_comm name = { .header.type = PERF_RECORD_COMM, .pid = pid,
					       .tid = tid };

	records_add(records, &fork, sizeof(fork), NULL, &id);
	records_add(records, &name, sizeof(name), comm, &id);
}

void existing_end_process(struct records *records, pid_t pid, uint64_t time)
{
	const struct perf_record_fork exit = {
		.header = { .type = PERF_RECORD_EXIT, .misc = PERF_RECORD_MISC_FORK_EXEC },
		.pid = pid, .tid = pid, .time = time,
	};

	records_add(records, &exit, sizeof(exit), NULL,
		    &(struct perf_sample_id){ .pid = pid, .tid = pid, .time = time, .id = ID_TRACKING });
}

static void add_mapping(struct records *records, pid_t pid, struct process_map map)
{
	const struct perf_record_mmap2 record = {
		.header = { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER },
		.pid = pid, .tid = pid,
		.start = map.start, .len = map.end - map.start, .pgoff = map.offset,
		.maj = map.major, .min = map.minor, .ino = map.inode,
		.prot = map.prot, .flags = map.flags,
	};

	if (map.prot & PROT_EXEC)
		records_add(records, &record, sizeof(record), *map.name ? map.name : "//anon",
			    &(struct perf_sample_id){ .pid = pid, .tid = pid, .id = ID_TRACKING });
}

/* Adds none, and returns false, if the thread has exited before all were read. */
static bool add_mappings(struct records *records, pid_t pid, pid_t tid)
{
	size_t before = records->len;
	char *still_there;

	for_each_line(line, sysfile_open("/proc/%d/task/%d/maps", pid, tid))
		add_mapping(records, pid, process_parse_map(line.text));
	still_there = sysfile_line("/proc/%d/task/%d/maps", pid, tid);
	if (!still_there)
		records->len = before;
	free(still_there);
	return records->len > before;
}

static void add_named_thread(struct records *records, pid_t pid, pid_t tid)
{
	char *comm = sysfile_line("/proc/%d/task/%d/comm", pid, tid);

	if (comm)
		existing_add_thread(records, pid, tid, comm, 0);
	free(comm);
}

bool existing_add_leader(struct records *records, pid_t pid)
{
	bool mapped = false;
	size_t count;
	int *tids;

	add_named_thread(records, pid, pid);
	if (add_mappings(records, pid, pid))
		return true;
	/* A first thread that has exited shows no mappings. */
	count = sysfile_list(&tids, "/proc/%d/task", pid);
	for (size_t i = 0; i < count && !mapped; i++)
		mapped = tids[i] != pid && add_mappings(records, pid, tids[i]);
	free(tids);
	return mapped;
}

void existing_add_other_threads(struct records *records, pid_t pid)
{
	int *tids;
	size_t count = sysfile_list(&tids, "/proc/%d/task", pid);

	for (size_t i = 0; i < count; i++)
		if (tids[i] != pid)
			add_named_thread(records, pid, tids[i]);
	free(tids);
}

bool existing_add_process(struct records *records, pid_t pid)
{
	bool mapped = existing_add_leader(records, pid);

	existing_add_other_threads(records, pid);
	return mapped;
}
