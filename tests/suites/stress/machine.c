// SPDX-License-Identifier: GPL-2.0
/* CPU hotplug and module reloads, and what the machine must look like afterwards. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "stress.h"
#include "uapi/ptcap.h"
#include "util/sysfile.h"

#define MODULE "ptcap"

static bool write_digit(const char *path, int digit)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool done;

	if (fd < 0)
		return false;
	done = dprintf(fd, "%d", digit) == 1;
	close(fd);
	return done;
}

/* They may then trace their own processes in user mode. Debian's default forbids even that. */
bool machine_allow_users(void)
{
	return write_digit("/proc/sys/kernel/perf_event_paranoid", 2);
}

static bool set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return write_digit(path, online);
}

/* The boot CPU cannot go offline. */
void hotplug_step(void)
{
	int cpu = nr_cpus > 1 ? 1 + below(nr_cpus - 1) : 0;

	usleep(below(6000000));
	if (!cpu || !tally(OP_offline, set_online(cpu, false)))
		return;
	usleep(below(one_in(4) ? 1500000 : 100000));
	tally(OP_online, set_online(cpu, true));
}

static bool load_module(void)
{
	char *const argv[] = { "modprobe", MODULE, NULL };
	int status;
	pid_t pid;

	return !posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) &&
	       waitpid(pid, &status, 0) == pid && !status;
}

/* It tries often, as the moment just after a last close is the interesting one. */
void module_step(void)
{
	usleep(below(20000));
	if (shared->kind != ROUND_UNLOAD)
		return;
	shared->reloading = true;
	if (!tally(OP_unload, !syscall(SYS_delete_module, MODULE, O_NONBLOCK))) {
		shared->reloading = false;
		return;
	}
	usleep(below(100000));
	tally(OP_load, load_module());
	shared->reloaded = true;
	shared->reloading = false;
	while (shared->reloaded && !shared->finish)
		usleep(20000);
}

bool machine_restore(void)
{
	bool done = pmu_type(PTCAP_PMU_NAME) >= 0 || load_module();

	for (int cpu = 1; cpu < nr_cpus; cpu++)
		done &= set_online(cpu, true);
	following_remove_cgroups();
	return done;
}

static long claimed_cpus(void)
{
	struct perf_event_attr attr = {
		.type = pmu_type(BUILTIN_PMU_NAME),
		.size = sizeof(attr),
		.disabled = true,
	};
	long count = 0;

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		int fd = pmu_open_event(&attr, -1, cpu);

		if (fd < 0)
			count++;
		else
			close(fd);
	}
	return count;
}

bool machine_has_leftovers(bool report)
{
	long objects = sysfile_number(-1, "/sys/bus/event_source/devices/%s/stats/task_objects",
				      PTCAP_PMU_NAME);
	long references = sysfile_number(-1, "/sys/module/%s/refcnt", MODULE);
	long claimed = claimed_cpus();

	if (!objects && !references && !claimed)
		return false;
	if (report)
		fprintf(stderr,
			"stress: left over: %ld task objects, %ld module references, %ld CPUs that refuse intel_pt\n",
			objects, references, claimed);
	return true;
}
