/* SPDX-License-Identifier: GPL-2.0 */
/* The state of a capture that follows its threads; see uapi/ptcap_follow.h. */
#ifndef PTCAP_FOLLOWER_H
#define PTCAP_FOLLOWER_H

#include <linux/pid_namespace.h>

#include "core/log.h"

/**
 * struct pt_follower_cpu - what a follower has on one CPU
 * @event: its trace event, while perf has that scheduled in
 * @lacks_event: the CPU has come online, and no event has been scheduled in since
 * @untraced: the log says that the running member is not traced
 * @log: of its members' switches
 *
 * Only that CPU touches it, with interrupts off and never in NMI.
 */
struct pt_follower_cpu {
	struct perf_event *event;
	bool lacks_event;
	bool untraced;
	struct pt_log log;
};

/**
 * struct pt_follower - made for a capture's first trace event, and freed after its last
 * @capture: that capture
 * @pid_ns: the reader's, in which the logs number threads
 * @cpus: one for each CPU
 * @node: in the list of followers, for as long as threads may join it
 * @has_target: it has had a request, and so @kind is valid
 * @kind: what its requests follow; they must all be of one kind
 * @cgroup_path: the name of the cgroup that it follows, from the root of all, or NULL
 * @cgroup_id: of the cgroup that had that name last, or 0
 * @news: the log of the capture as a whole
 *
 * pt_members_lock protects @node and the fields after it. Whoever finds a follower
 * through per-task data or struct pt may use it until interrupts are on or the RCU section ends.
 */
struct pt_follower {
	struct pt_capture *capture;
	struct pid_namespace *pid_ns;
	struct pt_follower_cpu __percpu *cpus;

	struct list_head node;
	bool has_target;
	enum ptcap_follow_kind kind;
	char *cgroup_path;
	u64 cgroup_id;
	struct pt_log news;
};

/*
 * The IDs of @task as the reader sees them. These run at each switch, so they have a short cut for
 * the initial PID namespace, where most readers are.
 */
static inline u32 pt_follower_pid(const struct pt_follower *follower, struct task_struct *task)
{
	if (likely(follower->pid_ns == &init_pid_ns))
		return task_tgid_nr(task);
	return task_tgid_nr_ns(task, follower->pid_ns);
}

static inline u32 pt_follower_tid(const struct pt_follower *follower, struct task_struct *task)
{
	if (likely(follower->pid_ns == &init_pid_ns))
		return task_pid_nr(task);
	return task_pid_nr_ns(task, follower->pid_ns);
}

#endif
