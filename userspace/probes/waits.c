// SPDX-License-Identifier: GPL-2.0
#include "probes/waits.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/array.h"
#include "util/verbs.h"

struct waits {
	int go_on_fd;
	uint64_t nr_answered, highest_ticket, nr_released;
};

int waits_open(struct waits **waits)
{
	int fd = verb_open(PTCAP_VERB_GO_ON);

	if (fd < 0)
		return fd;
	*waits = xcalloc(1, sizeof(**waits));
	(*waits)->go_on_fd = fd;
	return 0;
}

void waits_close(struct waits *waits)
{
	if (waits)
		close(waits->go_on_fd);
	free(waits);
}

/* The module ends waits in the order of their tickets, and requests may arrive in another. */
int waits_release(struct waits *waits, uint64_t ticket)
{
	int err = 0;

	if (!ticket)
		return 0;
	waits->highest_ticket = MAX(waits->highest_ticket, ticket);
	if (++waits->nr_answered < waits->highest_ticket)
		return 0;
	for (; !err && waits->nr_released < waits->nr_answered; waits->nr_released++)
		err = verb_perform(waits->go_on_fd, NULL);
	return err;
}
