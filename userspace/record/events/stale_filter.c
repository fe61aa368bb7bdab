// SPDX-License-Identifier: GPL-2.0
/*
 * The perf core keeps the address of a filter's file in each thread's events. When a thread maps
 * the file or calls exec, it updates that thread's events alone (perf_addr_filters_adjust()). The
 * other threads of the process keep the old address, and a process that swaps events with it gets
 * the new one. Either then runs the file's code untraced, with either driver.
 */
#include "record/events/stale_filter.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "sideband/build_id.h"
#include "util/array.h"
#include "util/error.h"

/* The record of a mapping has either a build ID or an inode. */
struct filtered_file {
	struct build_id id;
	ino_t inode;
};

struct stale_filter_finder {
	struct ledger *ledger;
	const struct number_set *kept_apart;
	struct filtered_file *files;
	size_t nr_files;
	/* The processes that have mapped such a file, that have had threads, and that may swap events */
	struct number_set mapping, threaded, swapping;
	bool has_found;
};

struct stale_filter_finder *stale_filter_finder_new(const struct address_filters *filters,
						    const struct number_set *kept_apart,
						    struct ledger *ledger)
{
	struct stale_filter_finder *finder = xmalloc(sizeof(*finder));

	*finder = (struct stale_filter_finder){ .ledger = ledger, .kept_apart = kept_apart };
	for (size_t i = 0; i < filters->nr_fds; i++) {
		struct stat status = { 0 };

		fstat(filters->fds[i], &status);
		*ARRAY_APPEND(finder->files, finder->nr_files) =
			(struct filtered_file){ build_id_of_file(filters->fds[i]), status.st_ino };
	}
	return finder;
}

void stale_filter_finder_free(struct stale_filter_finder *finder)
{
	free(finder->files);
	free(finder->mapping.items);
	free(finder->threaded.items);
	free(finder->swapping.items);
	free(finder);
}

/* Threads pass their addresses on to their children, so the gap has no end, and may be anyone's. */
static void enter_gap(struct stale_filter_finder *finder, const struct perf_event_header *record,
		      const char *why)
{
	finder->has_found = true;
	ledger_add_not_followed(finder->ledger, -1, record_id(record)->time, 0);
	warning("--filter: process %u %s, so its code may go untraced; attach with -p once the file "
		"is loaded, or use --window", record_id(record)->pid, why);
}

static void check_swapping(struct stale_filter_finder *finder, const struct perf_event_header *record)
{
	if (number_set_has(&finder->swapping, record_id(record)->pid))
		enter_gap(finder, record, "may swap the file's address with another before Linux 6.12");
}

static void set_member(struct number_set *set, int pid, bool is_member)
{
	if (is_member)
		number_set_add(set, pid);
	else
		number_set_remove(set, pid);
}

/* A process that was described from /proc has no parent. */
static void note_fork(struct stale_filter_finder *finder, const struct perf_record_fork *fork)
{
	bool swaps = finder->kept_apart && !number_set_has(finder->kept_apart, fork->ppid);

	set_member(&finder->threaded, fork->pid, fork->pid != fork->tid);
	if (fork->pid != fork->tid || !fork->ppid)
		return;
	set_member(&finder->mapping, fork->pid, number_set_has(&finder->mapping, fork->ppid));
	set_member(&finder->swapping, fork->pid, swaps);
	if (swaps)
		number_set_add(&finder->swapping, fork->ppid);
}

static void note_exec(struct stale_filter_finder *finder, const struct perf_record_comm *comm)
{
	if (number_set_has(&finder->mapping, comm->pid))
		check_swapping(finder, &comm->header);
	number_set_remove(&finder->mapping, comm->pid);
	number_set_remove(&finder->threaded, comm->pid);
}

static bool is_filtered(const struct stale_filter_finder *finder, const struct perf_record_mmap2 *map)
{
	struct build_id id = build_id_of_map(map);

	for (size_t i = 0; i < finder->nr_files; i++)
		if (id.size ? build_id_equal(id, finder->files[i].id) : map->ino == finder->files[i].inode)
			return true;
	return false;
}

static void note_mapping(struct stale_filter_finder *finder, const struct perf_record_mmap2 *map)
{
	number_set_add(&finder->mapping, map->pid);
	/* A mapping from /proc has no time. Each thread got its address when the filter was set. */
	if (!record_id(&map->header)->time)
		return;
	if (number_set_has(&finder->threaded, map->pid))
		enter_gap(finder, &map->header, "has loaded the file, but the kernel tells only one "
			  "of its threads");
	else
		check_swapping(finder, &map->header);
}

void stale_filter_finder_add(struct stale_filter_finder *finder,
			     const struct perf_event_header *record)
{
	if (!finder->nr_files || finder->has_found)
		return;
	if (record->type == PERF_RECORD_FORK)
		note_fork(finder, (const void *)record);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		note_exec(finder, (const void *)record);
	else if (record->type == PERF_RECORD_MMAP2 && is_filtered(finder, (const void *)record))
		note_mapping(finder, (const void *)record);
}
