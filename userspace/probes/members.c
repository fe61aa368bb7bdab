// SPDX-License-Identifier: GPL-2.0
#include "probes/members.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/process.h"
#include "util/sysfile.h"

static struct number_set list_processes(const struct members *members)
{
	struct number_set pids = { 0 }, examined = { 0 };
	int *all = NULL;
	size_t count = members->is_everyone ? sysfile_list(&all, "/proc") : 0;

	for (size_t i = 0; i < count; i++)
		number_set_add(&pids, all[i]);
	if (members->list_cgroup)
		members->list_cgroup(members->context, &pids);
	for (size_t i = 0; i < members->nr_pids; i++)
		number_set_add(&pids, members->pids[i]);
	if (members->nr_pids)
		process_add_descendants(&pids, &examined);
	number_set_remove(&pids, getpid());
	free(examined.items);
	free(all);
	return pids;
}

bool members_have(const struct members *members, pid_t pid)
{
	struct number_set pids = list_processes(members);
	bool has = number_set_has(&pids, pid);

	free(pids.items);
	return has;
}

/* A first thread that has exited has no address space, though its process runs on. */
static pid_t thread_with_memory(pid_t pid)
{
	int *tids = NULL;
	size_t count;

	if (sysfile_number(0, "/proc/%d/statm", pid))
		return pid;
	count = sysfile_list(&tids, "/proc/%d/task", pid);
	while (count && !sysfile_number(0, "/proc/%d/statm", tids[count - 1]))
		count--;
	pid = count ? tids[count - 1] : 0;
	free(tids);
	return pid;
}

struct number_set members_list(const struct members *members)
{
	struct number_set pids = list_processes(members), threads = { 0 };

	for (size_t i = 0; i < pids.count; i++) {
		pid_t tid = thread_with_memory(pids.items[i]);

		if (tid)
			number_set_add(&threads, tid);
	}
	free(pids.items);
	return threads;
}
