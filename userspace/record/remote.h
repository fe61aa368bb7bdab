/* SPDX-License-Identifier: GPL-2.0 */
/* --control: the commands that perf record takes through a pipe, and their acknowledgement. */
#ifndef PTCAP_RECORD_REMOTE_H
#define PTCAP_RECORD_REMOTE_H

enum remote_command {
	REMOTE_NONE,
	REMOTE_ENABLE,
	REMOTE_DISABLE,
	REMOTE_SNAPSHOT,
	REMOTE_STOP,
	REMOTE_PING,
	REMOTE_EVLIST,
};

struct remote;

/* "fifo:CTL[,ACK]" or "fd:CTL[,ACK]" */
int remote_parse(const char *text, int *fd, int *ack_fd);

/* The descriptors may be -1. @event is the name that "enable" and "disable" may be given. */
struct remote *remote_new(int fd, int ack_fd, const char *event);
void remote_free(struct remote *remote);

/* Returns -1 once the writers have gone. */
int remote_fd(const struct remote *remote);

/*
 * Call it when remote_fd() is readable. It takes one command at most, and warns of an unknown one.
 */
enum remote_command remote_read(struct remote *remote);

void remote_acknowledge(const struct remote *remote);

#endif
