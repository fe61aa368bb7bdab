// SPDX-License-Identifier: GPL-2.0
#include "record/events/tracking.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/events/detach.h"
#include "sideband/existing.h"
#include "util/array.h"
#include "util/control.h"
#include "util/sysfile.h"

/* With so many more processes known than the cgroup had, it is asked which are left. */
#define MAX_STALE_MEMBERS 1024

struct tracking {
	struct tracer *tracer;
	tracking_fn *deliver;
	void *context;
	struct records records;		/* on their way to @deliver */
	struct detach_finder *detached;
	int wake_fd;			/* with --lossless, or -1 */

	struct number_set described;	/* the cgroup's processes whose mappings are known */
	size_t nr_members;		/* how many it had at @described_at */
	uint64_t described_at;
};

struct tracking *tracking_new(struct tracer *tracer, tracking_fn *deliver, void *context)
{
	struct tracking *tracking = xmalloc(sizeof(*tracking));

	*tracking = (struct tracking){ .tracer = tracer, .deliver = deliver, .context = context,
				       .detached = detach_finder_new(tracer->ledger), .wake_fd = -1 };
	return tracking;
}

void tracking_free(struct tracking *tracking)
{
	if (!tracking)
		return;
	if (tracking->wake_fd >= 0)
		close(tracking->wake_fd);
	detach_finder_free(tracking->detached);
	records_free(&tracking->records);
	free(tracking->described.items);
	free(tracking);
}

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

static void follow_member(struct tracking *tracking, const struct perf_event_header *record)
{
	const struct perf_record_fork *fork = (const void *)record;
	struct number_set *described = &tracking->described;

	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		number_set_add(described, ((const struct perf_record_comm *)record)->pid);
	else if (record->type == PERF_RECORD_FORK && number_set_has(described, fork->ppid))
		number_set_add(described, fork->pid);
	else if (record->type == PERF_RECORD_EXIT)
		number_set_remove(described, fork->tid);
}

static int pass_on(struct tracking *tracking)
{
	int err;

	records_remove(&tracking->records, is_bpf_symbol, NULL);
	for_each_record(record, &tracking->records)
		if (tracking->tracer->options->cgroup)
			follow_member(tracking, record);
	err = tracking->deliver(tracking->context, &tracking->records);
	tracking->records.len = 0;
	return err;
}

static int read_rings(struct tracking *tracking)
{
	struct tracer *tracer = tracking->tracer;
	int err = 0;

	for (size_t i = 0; i < tracer->nr_cpus; i++)
		cpu_rings_read_tracking(&tracer->cpus[i], &tracking->records);
	if (tracking->wake_fd >= 0 && tracking->records.len)
		err = control_perform(tracking->wake_fd, NULL);
	if (!traces_cpus(tracer->options))
		detach_finder_add(tracking->detached, &tracking->records);
	return err ? err : pass_on(tracking);
}

/*
 * Describe the processes that have come into the cgroup other than by a fork or an exec in it.
 * Such a process has run there since the last look at the earliest.
 */
static int describe_members(struct tracking *tracking)
{
	uint64_t since = tracking->described_at;
	struct records *records = &tracking->records;
	struct number_set members = { 0 };
	int err;

	tracking->described_at = tracer_now(tracking->tracer);
	tracer_list_cgroup(tracking->tracer, &members);
	err = read_rings(tracking);
	for (size_t i = 0; !err && i < members.count; i++) {
		if (number_set_has(&tracking->described, members.items[i]))
			continue;
		/* A process is listed for a while after its exit, and a fork would wipe its mappings. */
		if (!existing_add_process(records, members.items[i]))
			records_remove(records, is_fork, NULL);
		for_each_record(record, records)
			record_id(record)->time = since;
		err = read_rings(tracking);
	}
	/* No record tells of the end of a process that has left the cgroup. */
	for (size_t i = 0; i < tracking->described.count; i++) {
		pid_t pid = tracking->described.items[i];

		if (!kill(pid, 0) || errno == EPERM)
			number_set_add(&members, pid);
		else
			existing_end_process(records, pid, tracer_now(tracking->tracer));
	}
	free(tracking->described.items);
	tracking->described = members;
	tracking->nr_members = members.count;
	return err ? err : pass_on(tracking);
}

static int describe_existing(struct tracking *tracking)
{
	const struct capture_options *options = tracking->tracer->options;
	struct number_set pids = tracking->tracer->pids;
	int *all = NULL, err = 0;

	if (traces_command(options)) {
		/* The end of its exec is traced before the kernel tells its name. */
		existing_add_thread(&tracking->records, pids.items[0], pids.items[0], "ptcap-exec", 0);
		return pass_on(tracking);
	}
	if (options->cgroup)
		return describe_members(tracking);
	if (traces_cpus(options)) {
		pids.count = sysfile_list(&all, "/proc");
		pids.items = all;
	}
	for (size_t i = 0; !err && i < pids.count; i++) {
		existing_add_process(&tracking->records, pids.items[i]);
		err = read_rings(tracking);
	}
	free(all);
	return err;
}

int tracking_start(struct tracking *tracking)
{
	int err;

	if (tracking->tracer->options->lossless) {
		tracking->wake_fd = control_open(PTCAP_VERB_WAKE);
		if (tracking->wake_fd < 0)
			return tracking->wake_fd;
	}
	err = describe_existing(tracking);
	return err ? err : tracking_catch_up(tracking);
}

int tracking_read(struct tracking *tracking)
{
	if (tracking->described.count > 2 * tracking->nr_members + MAX_STALE_MEMBERS)
		return describe_members(tracking);
	return read_rings(tracking);
}

/* Some gaps are certain only after a second reading. */
int tracking_catch_up(struct tracking *tracking)
{
	int err = read_rings(tracking);

	if (!err && tracking->tracer->options->cgroup)
		err = describe_members(tracking);
	return err ? err : read_rings(tracking);
}
