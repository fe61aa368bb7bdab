// SPDX-License-Identifier: GPL-2.0
#include "capture/stack.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/control.h"
#include "symbols/names.h"
#include "util/array.h"

int stack_read(const struct trigger_hit *hit, struct snapshot *snapshot)
{
	int fd = control_open(PTCAP_VERB_NEXT_FRAME), err = 0;
	uint64_t frame;

	if (fd < 0)
		return fd;
	snapshot->note.flags |= PTCAP_SNAPSHOT_CALL_STACK;
	snapshot->nr_frames = hit->nr_frames;
	memcpy(snapshot->frames, hit->frames, sizeof(hit->frames));
	while (snapshot->nr_frames < MAX_CALL_STACK) {
		err = control_perform(fd, &frame);
		if (err || !frame)
			break;
		snapshot->frames[snapshot->nr_frames++] = frame;
	}
	close(fd);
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

void stack_name(struct snapshot *snapshot, struct history *history, struct binaries *binaries)
{
	struct function_names *names = function_names_new();
	struct tasks tasks = { 0 };

	history_state(history, snapshot->note.time, &tasks);
	for (size_t i = 0; i < snapshot->nr_frames; i++) {
		uint64_t address = snapshot->frames[i];
		const struct perf_record_mmap2 *map =
			tasks_find_map(&tasks, snapshot->note.pid, address);
		char *name = NULL;

		if (map)
			name = name_in_map(names, binaries, map, address);
		else if ((int64_t)address < 0)
			name = function_name_in_kernel(names, address);
		snapshot->names[i] = name ?: xasprintf("%#" PRIx64, address);
	}
	tasks_free(&tasks);
	function_names_free(names);
}
