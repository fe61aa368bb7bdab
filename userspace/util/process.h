/* SPDX-License-Identifier: GPL-2.0 */
/* Which processes there are. */
#ifndef PTCAP_UTIL_PROCESS_H
#define PTCAP_UTIL_PROCESS_H

#include <sys/types.h>

#include "util/numbers.h"

/* A numeric field of /proc/@pid/status, such as "Tgid" or "PPid"; -1 if it is gone. */
pid_t process_status(pid_t pid, const char *field);

/* Add to @pids every descendant of its processes, except this process and its own. */
void process_add_descendants(struct number_set *pids);

#endif
