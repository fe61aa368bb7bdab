// SPDX-License-Identifier: GPL-2.0
#include "sideband/tasks.h"

#include <stdlib.h>

#include "sideband/existing.h"
#include "util/array.h"

#define COMM_SIZE 16
/* No record tells of munmap(2), so past this the oldest anonymous mappings are forgotten. */
#define MAX_MAPS_SIZE (1 << 20)

struct thread {
	uint32_t tid;
	char comm[COMM_SIZE];
};

struct process {
	uint32_t pid;
	struct thread *threads;
	size_t nr_threads;
	struct records maps;	/* oldest first, since a later one may cover part of an earlier */
};

static size_t lower_bound(const struct tasks *tasks, uint32_t pid)
{
	return BISECT(i, tasks->count, tasks->processes[i].pid < pid);
}

static struct process *find_process(const struct tasks *tasks, uint32_t pid)
{
	size_t at = lower_bound(tasks, pid);

	return at < tasks->count && tasks->processes[at].pid == pid ? &tasks->processes[at] : NULL;
}

/* Adds the process if it is new, which invalidates pointers to the others. */
static struct process *get_process(struct tasks *tasks, uint32_t pid)
{
	struct process *process = find_process(tasks, pid);
	size_t at = lower_bound(tasks, pid);

	if (process)
		return process;
	ARRAY_APPEND(tasks->processes, tasks->count)->pid = pid;
	process = &tasks->processes[at];
	memmove(process + 1, process, (tasks->count - 1 - at) * sizeof(*process));
	*process = (struct process){ .pid = pid };
	return process;
}

static void remove_process(struct tasks *tasks, struct process *process)
{
	free(process->threads);
	records_free(&process->maps);
	tasks->count--;
	memmove(process, process + 1,
		(tasks->processes + tasks->count - process) * sizeof(*process));
}

static struct thread *find_thread(const struct process *process, uint32_t tid)
{
	for (size_t i = 0; process && i < process->nr_threads; i++)
		if (process->threads[i].tid == tid)
			return &process->threads[i];
	return NULL;
}

static void name_thread(struct process *process, uint32_t tid, const char *comm)
{
	struct thread named = { .tid = tid }, *thread = find_thread(process, tid);

	memcpy(named.comm, comm, strnlen(comm, COMM_SIZE - 1));
	if (!thread)
		thread = ARRAY_APPEND(process->threads, process->nr_threads);
	*thread = named;
}

static void apply_fork(struct tasks *tasks, const struct perf_record_fork *fork)
{
	struct process *child = get_process(tasks, fork->pid);
	const struct process *parent = fork->header.misc & PERF_RECORD_MISC_FORK_EXEC ? NULL :
				       find_process(tasks, fork->ppid);
	const struct thread *forker = find_thread(parent, fork->ptid);

	if (fork->pid == fork->tid && parent != child) {
		child->nr_threads = 0;
		child->maps.len = 0;
		if (parent && parent->maps.len)
			records_put(&child->maps, parent->maps.buf, parent->maps.len);
	}
	name_thread(child, fork->tid, forker ? forker->comm : "");
}

static void apply_exit(struct tasks *tasks, const struct perf_record_fork *exit)
{
	struct process *process = find_process(tasks, exit->pid);
	struct thread *thread = find_thread(process, exit->tid);

	if (thread)
		*thread = process->threads[--process->nr_threads];
	if (process && (!process->nr_threads || (exit->header.misc & PERF_RECORD_MISC_FORK_EXEC)))
		remove_process(tasks, process);
}

static void apply_comm(struct tasks *tasks, const struct perf_record_comm *comm)
{
	struct process *process = get_process(tasks, comm->pid);

	if (comm->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		process->nr_threads = 0;
		process->maps.len = 0;
	}
	name_thread(process, comm->tid, comm->comm);
}

struct eviction {
	const struct perf_record_mmap2 *new;
	size_t freed, excess;
};

static bool is_evicted(const struct perf_event_header *record, void *context)
{
	struct eviction *eviction = context;
	const struct perf_record_mmap2 *old = (const void *)record, *new = eviction->new;
	bool covered = old->start >= new->start && old->start + old->len <= new->start + new->len;

	if (!covered && (eviction->freed >= eviction->excess || strcmp(old->filename, "//anon") != 0))
		return false;
	eviction->freed += record->size;
	return true;
}

static void apply_map(struct tasks *tasks, const struct perf_record_mmap2 *new)
{
	struct records *maps = &get_process(tasks, new->pid)->maps;
	struct eviction eviction = { new, 0, maps->len > MAX_MAPS_SIZE ? MAX_MAPS_SIZE / 4 : 0 };

	records_remove(maps, is_evicted, &eviction);
	records_copy(maps, &new->header);
}

void tasks_apply(struct tasks *tasks, const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_FORK:
		apply_fork(tasks, (const void *)record);
		break;
	case PERF_RECORD_EXIT:
		apply_exit(tasks, (const void *)record);
		break;
	case PERF_RECORD_COMM:
		apply_comm(tasks, (const void *)record);
		break;
	case PERF_RECORD_MMAP2:
		apply_map(tasks, (const void *)record);
		break;
	default:
		break;
	}
}

static void describe_process(const struct process *process, uint64_t time, struct records *records)
{
	const struct thread *leader = find_thread(process, process->pid);

	/*
	 * The leader is described even if it has exited, since the mappings are recorded under
	 * it.
	 */
	existing_add_thread(records, process->pid, process->pid, leader ? leader->comm : "", time);
	for (size_t i = 0; i < process->nr_threads; i++)
		if (&process->threads[i] != leader)
			existing_add_thread(records, process->pid, process->threads[i].tid,
					    process->threads[i].comm, time);
	for_each_record(record, &process->maps) {
		struct perf_record_mmap2 *map = records_put(records, record, record->size);

		map->pid = map->tid = process->pid;
		*record_id(&map->header) = (struct perf_sample_id){
			.pid = map->pid, .tid = map->tid, .time = time, .id = ID_TRACKING };
	}
}

void tasks_describe(const struct tasks *tasks, uint64_t time, struct records *records)
{
	for (size_t i = 0; i < tasks->count; i++)
		describe_process(&tasks->processes[i], time, records);
}

bool tasks_describe_process(const struct tasks *tasks, uint32_t pid, uint64_t time,
			    struct records *records)
{
	const struct process *process = find_process(tasks, pid);

	if (!process || !process->maps.len)
		return false;
	describe_process(process, time, records);
	return true;
}

const struct perf_record_mmap2 *tasks_find_map(const struct tasks *tasks, uint32_t pid,
					       uint64_t address)
{
	const struct process *process = find_process(tasks, pid);
	const struct perf_record_mmap2 *found = NULL;

	if (!process)
		return NULL;
	for_each_record(record, &process->maps) {
		const struct perf_record_mmap2 *map = (void *)record;

		if (address - map->start < map->len)
			found = map;
	}
	return found;
}

void tasks_free(struct tasks *tasks)
{
	while (tasks->count)
		remove_process(tasks, &tasks->processes[tasks->count - 1]);
	free(tasks->processes);
	tasks->processes = NULL;
}
