// SPDX-License-Identifier: GPL-2.0
#include "util/compat.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#if !__GLIBC_PREREQ(2, 32)
#define NAMED(name) [SIG##name] = #name

const char *sigabbrev_np(int signal)
{
	static const char *const names[NSIG] = {
		NAMED(HUP), NAMED(INT), NAMED(QUIT), NAMED(ILL), NAMED(TRAP), NAMED(ABRT),
		NAMED(BUS), NAMED(FPE), NAMED(KILL), NAMED(USR1), NAMED(SEGV), NAMED(USR2),
		NAMED(PIPE), NAMED(ALRM), NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
		NAMED(STOP), NAMED(TSTP), NAMED(TTIN), NAMED(TTOU), NAMED(URG), NAMED(XCPU),
		NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH), NAMED(POLL), NAMED(PWR),
		NAMED(SYS),
	};

	return signal > 0 && signal < NSIG ? names[signal] : NULL;
}
#endif

#if !__GLIBC_PREREQ(2, 34)
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int from)
{
	DIR *descriptors = opendir("/proc/self/fd");
	int errnum = 0;

	if (!descriptors)
		return errno;
	for (struct dirent *entry; !errnum && (entry = readdir(descriptors));) {
		long fd = strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && fd >= from)
			errnum = posix_spawn_file_actions_addclose(actions, fd);
	}
	closedir(descriptors);
	return errnum;
}
#endif
