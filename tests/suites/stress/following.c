// SPDX-License-Identifier: GPL-2.0
/* Logs and targets for following captures, and cgroups that come and go under them. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "stress.h"
#include "uapi/ptcap.h"
#include "uapi/ptcap_follow.h"
#include "util/array.h"

#define PAGE 4096UL
#define CGROUPS "/sys/fs/cgroup"

/* A cgroup comes before the one above it, so that they can be removed in this order. */
static const char *const cgroups[] = { "/stress/inner", "/stress", "/stress-other" };

static bool request(uint64_t capture, enum ptcap_verb verb, void *argument)
{
	int fd = pmu_open_verb(capture, verb, (uintptr_t)argument, -1);

	return fd >= 0 && !close(fd);
}

/* The memory and the descriptor are given up at once, which the module must survive. */
void following_add_log(uint64_t capture, int cpu)
{
	size_t size = PAGE << below(3);
	void *memory = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ptcap_log_request log = {
		.address = (uintptr_t)memory, .size = size, .cpu = cpu,
		.wake_fd = eventfd(0, EFD_CLOEXEC), .flags = one_in(2) ? PTCAP_LOG_OVERWRITE : 0,
	};

	tally(OP_log, request(capture, PTCAP_VERB_LOG, &log));
	close(log.wake_fd);
	munmap(memory, PAGE + size);
}

void following_add_target(uint64_t capture)
{
	struct ptcap_follow_request target = { .kind = below(PTCAP_FOLLOW_CGROUP + 1), .id = target_pick() };

	if (target.kind == PTCAP_FOLLOW_CGROUP) {
		target.id = open(CGROUPS, O_RDONLY | O_CLOEXEC);
		target.path = (uintptr_t)cgroups[below(ARRAY_SIZE(cgroups))];
	}
	tally(OP_follow, request(capture, PTCAP_VERB_FOLLOW, &target));
	if (target.kind == PTCAP_FOLLOW_CGROUP)
		close(target.id);
}

/* Removing one fails while anything is in it. */
void following_remove_cgroups(void)
{
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++) {
		snprintf(path, sizeof(path), CGROUPS "%s", cgroups[i]);
		rmdir(path);
	}
}

void following_change_cgroup(void)
{
	const char *cgroup = cgroups[below(ARRAY_SIZE(cgroups))];
	pid_t target = target_pick();
	char path[64];
	int procs;

	if (geteuid() || target <= 0 || shared->kind != ROUND_FOLLOW)
		return;
	following_remove_cgroups();
	snprintf(path, sizeof(path), CGROUPS "%s", cgroup);
	mkdir(path, 0755);
	snprintf(path, sizeof(path), CGROUPS "%s/cgroup.procs", cgroup);
	procs = open(path, O_WRONLY | O_CLOEXEC);
	if (procs >= 0) {
		tally(OP_change_cgroup, dprintf(procs, "%d", target) > 0);
		close(procs);
	}
}
