// SPDX-License-Identifier: GPL-2.0
#include "util/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"

#define TO_READ		(1ULL << CAP_DAC_READ_SEARCH | 1ULL << CAP_SYSLOG)
#define TO_WRITE	(1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_FOWNER)

/* Reduces this thread's effective, permitted and inheritable sets to these masks. */
static int restrict_sets(uint64_t effective, uint64_t permitted, uint64_t inheritable)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= permitted >> 32 * i;
		sets[i].effective = sets[i].permitted & effective >> 32 * i;
		sets[i].inheritable &= inheritable >> 32 * i;
	}
	return syscall(SYS_capset, &header, sets);
}

static bool can_replace(const char *path)
{
	char *directory = xasprintf("%.*s.", (int)(lbasename(path) - path), path);
	struct stat status;
	bool can = !faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) &&
		   (stat(path, &status) || status.st_uid == geteuid());

	free(directory);
	return can;
}

int privileges_drop(const char *output)
{
	uint64_t kept = TO_READ;

	/*
	 * A program that root starts regains the whole bounding set, so shrink that. If we may not,
	 * PR_SET_NO_NEW_PRIVS below still keeps such a program from gaining anything.
	 */
	for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
		if (!(TO_READ >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || restrict_sets(TO_READ, TO_READ | TO_WRITE, TO_READ))
		return fail(errno, "cannot give up capabilities: %m");
	if (output && !can_replace(output))
		kept |= TO_WRITE;
	if (restrict_sets(kept, kept, TO_READ))
		return fail(errno, "cannot give up capabilities: %m");
	return 0;
}
