/* SPDX-License-Identifier: GPL-2.0 */
/* --control: the commands that perf record takes through a pipe, and their acknowledgement. */
#ifndef PTCAP_RECORD_REMOTE_H
#define PTCAP_RECORD_REMOTE_H

#include <stddef.h>

enum remote_command {
	REMOTE_NONE,
	REMOTE_ENABLE,
	REMOTE_DISABLE,
	REMOTE_SNAPSHOT,
	REMOTE_STOP,
	REMOTE_PING,
	REMOTE_EVLIST,
};

/* Starts zeroed, but for the first three. */
struct remote {
	int fd, ack_fd;		/* or -1; the first is so once its writers have gone */
	const char *event;	/* the name that "enable" and "disable" may be given */

	/* private */
	char line[256];
	size_t len;
};

/* "fifo:CTL[,ACK]" or "fd:CTL[,ACK]" */
int remote_parse(const char *text, int *fd, int *ack_fd);

/* Call it when @fd is readable. It takes one command at most, and warns of one that is unknown. */
enum remote_command remote_read(struct remote *remote);

void remote_acknowledge(const struct remote *remote);

#endif
