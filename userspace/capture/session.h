/* SPDX-License-Identifier: GPL-2.0 */
/* One run of record or snapshot, from forking the command to waiting for it. */
#ifndef PTCAP_CAPTURE_SESSION_H
#define PTCAP_CAPTURE_SESSION_H

#include "capture/command.h"
#include "capture/detach.h"
#include "capture/hotplug.h"
#include "capture/output.h"

struct session;

struct session_hooks {
	void (*live)(const struct session *session);
	/* While streaming, twice a second */
	void (*progress)(const struct session *session);
	void (*snapshot)(const struct session *session, const struct snapshot *snapshot);
};

/* Starts zeroed, but for the first two. */
struct session {
	const struct capture_options *options;
	const struct session_hooks *hooks;

	struct command command;
	struct tracer tracer;
	struct output output;
	uint64_t nr_snapshots, nr_hits, held_ns;
	bool took_last;		/* the snapshot at the end, for want of another */
	/* The target's end finished the capture, with this status from wait(2), or -1 if unknown. */
	bool target_ended;
	int wait_status;

	/* private */
	struct drains *drains;
	struct recorder *recorder;
	struct records tracking;
	/* With --after, the hit whose snapshot is yet to be taken; its spec is NULL if there is none. */
	struct trigger_hit pending;
	struct detach_watch detached;
	struct hotplug_watch hotplug;
	int signal_fd;
	int wake_fd;		/* with --lossless */
	int *pid_fds;		/* of the processes of -p that have not ended */
	size_t nr_pid_fds;
	bool interrupted, done;
};

/* Capture, and finish the file. It takes over the process's signals. */
int session_run(struct session *session);

/* After session_run(), whatever that returned: wait for the command, and free the rest. */
void session_end(struct session *session);

#endif
