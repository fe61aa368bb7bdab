/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that are to have a capture's probes. */
#ifndef PTCAP_PROBES_MEMBERS_H
#define PTCAP_PROBES_MEMBERS_H

#include <sys/types.h>

#include "util/numbers.h"

/* One of these three ways applies. Whatever they point at must outlive the triggers. */
struct members {
	/* Every process but the reader, for -a and -C */
	bool is_everyone;
	/* Those of -G, which this adds to @pids */
	void (*list_cgroup)(void *context, struct number_set *pids);
	void *context;
	/* These and their descendants: the processes of -p or -t, or the forked COMMAND */
	const pid_t *pids;
	size_t nr_pids;
};

/* Returns a live thread of each process that is a member now. Free its items. */
struct number_set members_list(const struct members *members);

bool members_have(const struct members *members, pid_t pid);

#endif
