/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that are to have a capture's probes. */
#ifndef PTCAP_PROBES_MEMBERS_H
#define PTCAP_PROBES_MEMBERS_H

#include <sys/types.h>

#include "util/numbers.h"

/* Set one of @is_everyone, @list_cgroup and @pids. What they point at must outlive the triggers. */
struct members {
	/* Every process but the reader, for -a and -C */
	bool is_everyone;
	/* For -G: adds the processes of the cgroup to its @pids */
	void (*list_cgroup)(void *context, struct number_set *pids);
	void *context;
	/* The processes of -p or -t, or the forked COMMAND. Their descendants are members too. */
	const pid_t *pids;
	size_t nr_pids;
};

/* Returns a live thread of each process that is a member now. Free its items. */
struct number_set members_list(const struct members *members);

bool members_have(const struct members *members, pid_t pid);

#endif
