// SPDX-License-Identifier: GPL-2.0
#include "record/tracking.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "record/recorder.h"
#include "sideband/existing.h"
#include "util/control.h"
#include "util/sysfile.h"

/* With so many more processes known than the cgroup had, it is asked which are left. */
#define MAX_STALE_MEMBERS 1024

/* Told of a BPF program, perf would look for its code in a section of its own, not in kcore. */
static bool is_bpf_symbol(const struct perf_event_header *record,
			  void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_KSYMBOL &&
	       ((const struct perf_record_ksymbol *)record)->type == PERF_RECORD_KSYMBOL_TYPE_BPF;
}

static bool is_fork(const struct perf_event_header *record, void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_FORK;
}

static void follow_member(struct session *session, const struct perf_event_header *record)
{
	const struct perf_record_fork *fork = (const void *)record;

	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		number_set_add(&session->described, ((const struct perf_record_comm *)record)->pid);
	else if (record->type == PERF_RECORD_FORK && number_set_has(&session->described, fork->ppid))
		number_set_add(&session->described, fork->pid);
	else if (record->type == PERF_RECORD_EXIT)
		number_set_remove(&session->described, fork->tid);
}

/* Pass on session->tracking, and empty it. */
static int deliver(struct session *session)
{
	int err = 0;

	records_remove(&session->tracking, is_bpf_symbol, NULL);
	for_each_record(record, &session->tracking) {
		if (session->options->cgroup)
			follow_member(session, record);
		if (record->type == PERF_RECORD_EXIT)
			number_set_remove(&session->live_tids, ((struct perf_record_fork *)record)->tid);
	}
	binaries_note(session->output.binaries, &session->tracking);
	if (session->recorder)
		recorder_add_tracking(session->recorder, &session->tracking);
	else
		err = output_tracking(&session->output, &session->tracking);
	session->tracking.len = 0;
	return err;
}

static int read_rings(struct session *session)
{
	int err = 0;

	for (size_t i = 0; i < session->tracer.nr_cpus; i++)
		cpu_rings_read_tracking(&session->tracer.cpus[i], &session->tracking);
	if (session->wake_fd >= 0 && session->tracking.len)
		err = control_perform(session->wake_fd, NULL);
	if (!err && !traces_cpus(session->options))
		err = detach_finder_add(&session->detached, &session->tracking, &session->output);
	return deliver(session) ?: err;
}

/* A newcomer has run in the cgroup since the last look at the earliest. */
int tracking_describe_members(struct session *session)
{
	uint64_t since = session->described_at;
	struct number_set members = { 0 };
	int err;

	if (!session->options->cgroup)
		return 0;
	session->described_at = tracer_now(&session->tracer);
	cgroup_list(&session->cgroup, &members);
	err = read_rings(session);
	for (size_t i = 0; !err && i < members.count; i++) {
		if (number_set_has(&session->described, members.items[i]))
			continue;
		/* A process is listed for a while after its exit, and a fork would wipe its mappings. */
		if (!existing_add_process(&session->tracking, members.items[i]))
			records_remove(&session->tracking, is_fork, NULL);
		for_each_record(record, &session->tracking)
			record_id(record)->time = since;
		err = read_rings(session);
	}
	/* No record tells of the end of a process that has left the cgroup. */
	for (size_t i = 0; i < session->described.count; i++) {
		pid_t pid = session->described.items[i];

		if (!kill(pid, 0) || errno == EPERM)
			number_set_add(&members, pid);
		else
			existing_end_process(&session->tracking, pid, tracer_now(&session->tracer));
	}
	free(session->described.items);
	session->described = members;
	session->nr_members = members.count;
	return err ?: deliver(session);
}

int tracking_describe_existing(struct session *session)
{
	struct number_set pids = session->tracer.pids;
	int *all = NULL, err = 0;

	if (traces_command(session->options)) {
		/* The end of its exec is traced before the kernel tells its name. */
		existing_add_thread(&session->tracking, pids.items[0], pids.items[0], "ptcap-exec",
				    0);
		return deliver(session);
	}
	if (session->options->cgroup)
		return tracking_describe_members(session);
	if (traces_cpus(session->options)) {
		pids.count = sysfile_list(&all, "/proc");
		pids.items = all;
	}
	for (size_t i = 0; !err && i < pids.count; i++) {
		existing_add_process(&session->tracking, pids.items[i]);
		err = read_rings(session);
	}
	free(all);
	return err;
}

int tracking_read(struct session *session)
{
	if (session->described.count > 2 * session->nr_members + MAX_STALE_MEMBERS)
		return tracking_describe_members(session);
	return read_rings(session);
}

/* Some gaps are certain only after a second reading. */
int tracking_catch_up(struct session *session)
{
	int err = read_rings(session);

	err = err ?: tracking_describe_members(session) ?: read_rings(session);
	return err ?: hotplug_finder_check(&session->hotplug, &session->output);
}
