/* SPDX-License-Identifier: GPL-2.0 */
/* One run of record or snapshot, from forking the command to waiting for it. */
#ifndef PTCAP_RECORD_SESSION_H
#define PTCAP_RECORD_SESSION_H

#include "record/command.h"
#include "record/detach.h"
#include "record/events/cgroup.h"
#include "record/hotplug.h"
#include "record/output.h"
#include "record/remote.h"
#include "record/rotation.h"

struct session;

struct session_hooks {
	void (*live)(const struct session *session);
	/* It is called twice a second while streaming. */
	void (*progress)(const struct session *session);
	void (*snapshot)(const struct session *session, const struct snapshot *snapshot);
	/* A snapshot could not be written, as error_text() says, and the capture goes on. */
	void (*loss)(void);
	/* It answers "evlist" from --control. */
	void (*list_events)(const struct session *session);
};

/* Starts zeroed, but for the first two. */
struct session {
	const struct capture_options *options;
	const struct session_hooks *hooks;

	struct command command;
	struct tracer tracer;
	struct output output;
	uint64_t nr_snapshots, nr_hits, held_ns;
	/*
	 * These count the snapshots that could not be written, and the hits since the last
	 * that got none.
	 */
	uint64_t nr_lost, passed_over;
	bool took_last;		/* the snapshot at the end, for want of another */
	/* The target's end finished the capture, with this status from wait(2), or -1 if unknown. */
	bool target_ended;
	int wait_status;

	/* private */
	struct drains *drains;
	struct recorder *recorder;
	struct cgroup cgroup;
	uint64_t cgroup_seen_at;	/* its name had not gone to another by then */
	struct delay_timer delay;
	struct remote remote;
	int signal_fd;
	int wake_fd;		/* with --lossless */
	int *pid_fds;		/* of the processes of -p that have not ended */
	size_t nr_pid_fds;
	bool is_live, interrupted, stopped, done;

	/* These belong to tracking.c. */
	struct records tracking;
	struct detach_finder detached;
	struct hotplug_finder hotplug;
	struct number_set live_tids;	/* those of -t that have not ended */
	struct number_set described;	/* the cgroup's processes whose mappings are known */
	size_t nr_members;		/* how many it had at the time below */
	uint64_t described_at;

	/* These belong to hits.c. */
	struct trigger_hit pending;	/* it waits for --after, unless its spec is NULL */
	uint64_t quiet_until;		/* the end of --min-interval */
	uint64_t accounted;		/* how many of the hits that were passed over */
	struct on_snapshot on_snapshot;
	struct rotation rotation;
};

/* Capture, and finish the file. It takes over the process's signals. */
int session_run(struct session *session);

/* After session_run(), whatever that returned: wait for the command, and free the rest. */
void session_end(struct session *session);

#endif
