// SPDX-License-Identifier: GPL-2.0
#include "diagnose/users.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/lines.h"
#include "util/process.h"
#include "util/sysfile.h"

#define PERF_INODE	"anon_inode:[perf_event]"
#define MAX_LISTED	5

/* A ring is mapped from offset 0, and an AUX area from behind it. */
static uint64_t mapped_bytes(pid_t pid, bool aux_only)
{
	uint64_t total = 0;

	for_each_line(line, sysfile_open("/proc/%d/maps", pid)) {
		struct process_map map = process_parse_map(line.text);

		if (!strcmp(map.name, PERF_INODE) && (map.offset || !aux_only))
			total += map.end - map.start;
	}
	return total;
}

uint64_t users_mapped_bytes(pid_t pid)
{
	return mapped_bytes(pid, false);
}

bool users_maps_aux(pid_t pid)
{
	return mapped_bytes(pid, true);
}

static bool has_open(pid_t pid, const char *inode)
{
	int *fds;
	size_t count = sysfile_list(&fds, "/proc/%d/fd", pid);
	bool found = false;

	for (size_t i = 0; i < count && !found; i++) {
		char path[64], target[64] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fds[i]);
		found = readlink(path, target, sizeof(target) - 1) > 0 && !strcmp(target, inode);
	}
	free(fds);
	return found;
}

bool users_has_event(pid_t pid)
{
	return has_open(pid, PERF_INODE);
}

bool users_has_vm(pid_t pid)
{
	return has_open(pid, "anon_inode:kvm-vm");
}

static char *append_process(char *list, pid_t pid)
{
	/* Unlike comm, this has newlines escaped. */
	char *name = sysfile_field("Name", "/proc/%d/status", pid);
	char *longer = xasprintf("%s%s%s (PID %d)", list ?: "", list ? ", " : "", name ?: "?", pid);

	free(name);
	free(list);
	return longer;
}

char *users_list(bool (*test)(pid_t pid))
{
	int *pids;
	size_t count = sysfile_list(&pids, "/proc"), found = 0;
	char *list = NULL;

	for (size_t i = 0; i < count && found <= MAX_LISTED; i++) {
		if (pids[i] == getpid() || !test(pids[i]))
			continue;
		if (found++ < MAX_LISTED)
			list = append_process(list, pids[i]);
		else
			list = reconcat(list, list, " and more", NULL);
	}
	free(pids);
	return list;
}
