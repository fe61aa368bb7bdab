// SPDX-License-Identifier: GPL-2.0
#include "util/lockdown.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <unistd.h>

#include "libptcap/pmu.h"
#include "util/error.h"

static bool forbids_sampling(uint64_t sample_type)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
		.sample_type = sample_type, .sample_regs_intr = 1,
		.disabled = true, .exclude_kernel = true,
	};
	int fd = pmu_open_event(&attr, 0, -1);

	if (fd >= 0)
		close(fd);
	return fd == -EPERM;
}

/*
 * A container cannot read /sys/kernel/security/lockdown, so the mode is probed instead: only
 * confidentiality mode refuses an event for asking for PERF_SAMPLE_REGS_INTR.
 */
int lockdown_check(const char *what)
{
	if (!forbids_sampling(PERF_SAMPLE_REGS_INTR) || forbids_sampling(0))
		return 0;
	return fail(EPERM,
		    "lockdown=confidentiality forbids %s, even to root\n"
		    "  Boot with lockdown=integrity, which is all that Secure Boot needs.", what);
}
