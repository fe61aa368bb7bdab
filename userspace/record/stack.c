// SPDX-License-Identifier: GPL-2.0
#include "record/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/function_names.h"
#include "util/array.h"
#include "util/verbs.h"

/* Add the frames that a control event yields, and close it. @fd may be an error. */
static int read_frames(int fd, struct call_stack *stack)
{
	uint64_t frame;
	int err = 0;

	if (fd < 0)
		return fd;
	while (stack->nr_frames < MAX_CALL_STACK) {
		err = verb_perform(fd, &frame);
		if (err || !frame)
			break;
		stack->frames[stack->nr_frames++] = frame;
	}
	close(fd);
	return err;
}

/* A thread that has ended, or runs only in the kernel, has no frame and is left out. */
static int add_thread(struct snapshot *snapshot, const struct perf_record_comm *thread)
{
	struct call_stack stack = { .pid = thread->pid, .tid = thread->tid };
	int err = read_frames(verb_open_stack(stack.tid), &stack);

	snprintf(stack.thread_name, sizeof(stack.thread_name), "%s", thread->comm);
	if (stack.nr_frames)
		*ARRAY_APPEND(snapshot->threads, snapshot->nr_threads) = stack;
	return err;
}

static int add_threads(struct snapshot *snapshot, struct history *history)
{
	struct records records = { 0 };
	struct tasks tasks = { 0 };
	int err = 0;

	history_state(history, UINT64_MAX, &tasks);
	tasks_describe(&tasks, 0, &records);
	for_each_record(record, &records) {
		const struct perf_record_comm *thread = (void *)record;

		if (!err && record->type == PERF_RECORD_COMM && (pid_t)thread->pid != getpid())
			err = add_thread(snapshot, thread);
	}
	records_free(&records);
	tasks_free(&tasks);
	return err;
}

int stacks_read(struct snapshot *snapshot, const struct trigger_hit *hit, struct history *history)
{
	struct call_stack *stack = &snapshot->stack;
	int err;

	if (!hit)
		return add_threads(snapshot, history);
	snapshot->note.flags |= PTCAP_SNAPSHOT_CALL_STACK;
	*stack = (struct call_stack){ .pid = hit->pid, .tid = hit->tid, .nr_frames = hit->nr_frames };
	memcpy(stack->frames, hit->frames, sizeof(hit->frames));
	if (hit->cpu >= 0)
		return hit->is_crash ? 0 : read_frames(verb_open(PTCAP_VERB_NEXT_FRAME), stack);

	err = add_threads(snapshot, history);
	for (size_t i = 0; i < snapshot->nr_threads; i++)
		if (snapshot->threads[i].tid == hit->tid)
			*stack = snapshot->threads[i];
	return err;
}

static char *name_in_map(struct function_names *names, struct binaries *binaries,
			 const struct perf_record_mmap2 *map, uint64_t address)
{
	uint64_t offset = address - map->start + map->pgoff;
	int fd = map->filename[0] == '/' ? binaries_open(binaries, map) : -1;
	char *root = xasprintf("/proc/%u/root", map->pid), *name = NULL;

	if (fd >= 0) {
		name = function_name_in_file(names, fd, access(root, F_OK) ? NULL : root,
					     map->filename, offset);
		close(fd);
	}
	free(root);
	return name ?: xasprintf("%s+%#" PRIx64, lbasename(map->filename), offset);
}

static void name_stack(struct call_stack *stack, const struct tasks *tasks,
		       struct function_names *names, struct binaries *binaries)
{
	for (size_t i = 0; i < stack->nr_frames; i++) {
		uint64_t address = stack->frames[i];
		const struct perf_record_mmap2 *map = tasks_find_map(tasks, stack->pid, address);
		char *name = NULL;

		if (map)
			name = name_in_map(names, binaries, map, address);
		else if ((int64_t)address < 0)
			name = function_name_in_kernel(names, address);
		stack->names[i] = name ?: xasprintf("%#" PRIx64, address);
	}
}

void stacks_name(struct snapshot *snapshot, struct history *history, struct binaries *binaries)
{
	struct function_names *names = function_names_new();
	struct tasks tasks = { 0 };

	/* The stacks of all threads are from after the snapshot's time. */
	history_state(history, snapshot->nr_threads ? UINT64_MAX : snapshot->note.time, &tasks);
	name_stack(&snapshot->stack, &tasks, names, binaries);
	for (size_t i = 0; i < snapshot->nr_threads; i++)
		name_stack(&snapshot->threads[i], &tasks, names, binaries);
	tasks_free(&tasks);
	function_names_free(names);
}

static void free_names(struct call_stack *stack)
{
	for (size_t i = 0; i < stack->nr_frames; i++)
		free(stack->names[i]);
}

void stacks_free(struct snapshot *snapshot)
{
	free_names(&snapshot->stack);
	for (size_t i = 0; i < snapshot->nr_threads; i++)
		free_names(&snapshot->threads[i]);
	free(snapshot->threads);
}
