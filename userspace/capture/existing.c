// SPDX-License-Identifier: GPL-2.0
#include "capture/existing.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "util/array.h"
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

static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

/* The one escape of /proc/PID/maps */
static void restore_newlines(char *name)
{
	while ((name = strstr(name, "\\012"))) {
		*name++ = '\n';
		memmove(name, name + 3, strlen(name + 3) + 1);
	}
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME" */
static void add_mapping(struct records *records, pid_t pid, char *line)
{
	struct perf_record_mmap2 map = {
		.header = { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER },
		.pid = pid, .tid = pid,
	};
	const char *rights;

	map.start = take_number(&line, 16);
	map.len = take_number(&line, 16) - map.start;
	rights = strsep(&line, " ");
	if (!line || strlen(rights) != 4 || rights[2] != 'x')
		return;
	map.prot = PROT_EXEC | (rights[0] == 'r' ? PROT_READ : 0) |
		   (rights[1] == 'w' ? PROT_WRITE : 0);
	map.flags = rights[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	map.pgoff = take_number(&line, 16);
	map.maj = take_number(&line, 16);
	map.min = take_number(&line, 16);
	map.ino = take_number(&line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	restore_newlines(line);
	records_add(records, &map, sizeof(map), *line ? line : "//anon",
		    &(struct perf_sample_id){ .pid = pid, .tid = pid, .id = ID_TRACKING });
}

/* Returns false if the thread shows none, as a leader that has exited does. */
static bool add_mappings(struct records *records, pid_t pid, pid_t tid)
{
	FILE *maps = sysfile_open("/proc/%d/task/%d/maps", pid, tid);
	size_t size = 0, before = records->len;
	char *line = NULL;

	if (!maps)
		return false;
	while (getline(&line, &size, maps) > 0)
		add_mapping(records, pid, line);
	free(line);
	fclose(maps);
	return records->len > before;
}

void existing_add_process(struct records *records, pid_t pid)
{
	int *tids;
	size_t count = sysfile_list(&tids, "/proc/%d/task", pid);

	for (size_t i = 0; i < count; i++) {
		char *comm = sysfile_line("/proc/%d/task/%d/comm", pid, tids[i]);

		if (comm)
			existing_add_thread(records, pid, tids[i], comm, 0);
		free(comm);
	}
	for (size_t i = 0; i < count && !add_mappings(records, pid, tids[i]); i++)
		;
	free(tids);
}
