// SPDX-License-Identifier: GPL-2.0
#include "probes/debuggers.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "util/error.h"
#include "util/process.h"
#include "util/sysfile.h"

#define PAUSE_US 200000

bool process_has_debugger(pid_t pid)
{
	return process_status(pid, "TracerPid") > 0;
}

/*
 * The keeper must not hold the reader's output or trace events open, as others wait for their
 * end.
 */
static void close_all_but(const struct number_set *descriptors)
{
	int *all;
	size_t count = sysfile_list(&all, "/proc/self/fd");

	for (size_t i = 0; i < count; i++)
		if (!number_set_has(descriptors, all[i]))
			close(all[i]);
	free(all);
}

static void wait_for_debuggers(const struct number_set *pids, const struct number_set *descriptors)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	prctl(PR_SET_NAME, "ptcap-probes");
	close_all_but(descriptors);
	for (size_t i = 0; i < pids->count; i++)
		while (process_has_debugger(pids->items[i]))
			usleep(PAUSE_US);
}

void debuggers_outlast(const struct number_set *pids, const struct number_set *descriptors)
{
	pid_t keeper = fork();

	if (!keeper) {
		wait_for_debuggers(pids, descriptors);
		_exit(EXIT_SUCCESS);
	}
	if (keeper < 0)
		notice("process %d has a debugger, and may die of SIGTRAP when that detaches\n"
		       "  Start ptcap with the same triggers again before you detach it.", pids->items[0]);
	else
		notice("process %d has a debugger, so process %d keeps its probes until that detaches\n"
		       "  Leave it running, or a breakpoint on a probed function can end in SIGTRAP.",
		       pids->items[0], keeper);
}
