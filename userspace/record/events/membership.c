// SPDX-License-Identifier: GPL-2.0
/*
 * A process that enters a cgroup often calls execve(2) a moment later, before /proc could be read
 * for what it had mapped. So for a cgroup this keeps the mappings of every process on the machine,
 * and passes on a process's when it joins.
 */
#include "record/events/membership.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "sideband/existing.h"
#include "sideband/tasks.h"
#include "util/array.h"
#include "util/error.h"
#include "util/sysfile.h"
#include "util/verbs.h"

/* The kernel's PID_MAX_LIMIT */
#define MAX_PID (1U << 22)

/* An entry of the news, as a record that is sorted among the kernel's. No file gets one. */
#define RECORD_NEWS UINT32_MAX

struct news_record {
	struct perf_event_header header;
	struct ptcap_log_entry entry;
};

struct membership {
	enum ptcap_follow_kind kind;
	struct ledger *ledger;
	/* A bit for each member's PID. It stays set after the process, until a fork reuses the PID. */
	unsigned char *pids;
	struct tasks machine;	/* only for a cgroup */
	struct records waiting;
	bool has_started, has_told_missed;

	/* The members may have forked or mapped code where no tracking event saw it. */
	bool is_outdated;

	/* The fields below hold only during a call of membership_sift(). */
	struct records *out;
	unsigned int found;
	uint64_t lost_since;	/* records were lost from then on, or 0 */
};

static bool is_member(const struct membership *membership, uint32_t pid)
{
	return pid < MAX_PID && membership->pids[pid / CHAR_BIT] >> pid % CHAR_BIT & 1;
}

static void set_member(struct membership *membership, uint32_t pid, bool is)
{
	if (pid && pid < MAX_PID && is != is_member(membership, pid))
		membership->pids[pid / CHAR_BIT] ^= 1U << pid % CHAR_BIT;
}

static void scan_machine(struct membership *membership)
{
	struct records records = { 0 };
	size_t count;
	int *pids;

	if (membership->kind != PTCAP_FOLLOW_CGROUP)
		return;
	tasks_free(&membership->machine);
	count = sysfile_list(&pids, "/proc");
	for (size_t i = 0; i < count; i++) {
		records.len = 0;
		if (!existing_add_leader(&records, pids[i]))
			continue;
		for_each_record(record, &records)
			tasks_apply(&membership->machine, record);
	}
	records_free(&records);
	free(pids);
}

struct membership *membership_new(enum ptcap_follow_kind kind, struct ledger *ledger)
{
	struct membership *membership = xmalloc(sizeof(*membership));

	*membership = (struct membership){ .kind = kind, .ledger = ledger,
					   .pids = xcalloc(MAX_PID / CHAR_BIT, 1) };
	scan_machine(membership);
	return membership;
}

void membership_free(struct membership *membership)
{
	if (!membership)
		return;
	tasks_free(&membership->machine);
	records_free(&membership->waiting);
	free(membership->pids);
	free(membership);
}

static bool is_fork(const struct perf_event_header *record, void *context __attribute__((unused)))
{
	return record->type == PERF_RECORD_FORK;
}

static void describe(struct membership *membership, pid_t pid, uint64_t time)
{
	struct records records = { 0 };

	if (membership->kind == PTCAP_FOLLOW_COMMAND && !time) {
		/* A command is traced from its exec, whose records replace this name. */
		existing_add_thread(&records, pid, pid, "ptcap-exec", 0);
	} else if (tasks_describe_process(&membership->machine, pid, time, &records)) {
		existing_add_other_threads(&records, pid);
	} else if (!existing_add_process(&records, pid)) {
		/*
		 * /proc lists a process for a while after its exit, with no mappings. A fork record
		 * for it would wipe the mappings that are known.
		 */
		records_remove(&records, is_fork, NULL);
	}
	for_each_record(record, &records) {
		record_id(record)->time = time;
		records_copy(membership->out, record);
	}
	records_free(&records);
}

static void note_loss(struct membership *membership, uint64_t time)
{
	if (!membership->lost_since)
		membership->lost_since = time ? time : 1;
}

static void note_missed(struct membership *membership, const struct ptcap_log_entry *entry)
{
	ledger_add_not_followed(membership->ledger, (int32_t)entry->tid, entry->time, 0);
	if (!membership->has_told_missed)
		notice("thread %u is not traced: another capture has it, or the kernel had no memory for "
		       "it. Later such threads show only as gaps", entry->tid);
	membership->has_told_missed = true;
}

static void take_news(struct membership *membership, const struct ptcap_log_entry *entry)
{
	switch (entry->type) {
	case PTCAP_LOG_BORN:
	case PTCAP_LOG_JOINED:
		if (is_member(membership, entry->pid))
			break;
		set_member(membership, entry->pid, true);
		describe(membership, (pid_t)entry->pid, membership->has_started ? entry->time : 0);
		membership->found |= MEMBERSHIP_JOINED;
		break;
	case PTCAP_LOG_LEFT:
		if (is_member(membership, entry->pid))
			existing_end_process(membership->out, (pid_t)entry->pid, entry->time);
		set_member(membership, entry->pid, false);
		break;
	case PTCAP_LOG_MISSED:
		note_missed(membership, entry);
		break;
	case PTCAP_LOG_CPU_ONLINE:
		membership->found |= MEMBERSHIP_CPU_ONLINE;
		break;
	case PTCAP_LOG_LOST:
		/* Which processes have joined since then is not known, and never will be. */
		ledger_add(membership->ledger, &(struct trace_gap){
			.owner = { -1, -1 }, .time = entry->time, .cause = PTCAP_GAP_SIDEBAND_LOST });
		break;
	default:
		break;
	}
}

/* The common start of the records of forks, exits, names and mappings */
struct task_record {
	struct perf_event_header header;
	uint32_t pid;
};

static bool concerns_process(const struct perf_event_header *record)
{
	const struct perf_record_fork *fork = (const void *)record;
	const struct perf_record_comm *comm = (const void *)record;

	if (record->type == PERF_RECORD_MMAP2)
		return true;
	return record->type == PERF_RECORD_COMM ? comm->pid == comm->tid : fork->pid == fork->tid;
}

static void take_task_record(struct membership *membership, const struct perf_event_header *record)
{
	uint32_t pid = ((const struct task_record *)record)->pid;
	bool of_process = concerns_process(record);

	if (of_process && membership->kind == PTCAP_FOLLOW_CGROUP)
		tasks_apply(&membership->machine, record);
	/*
	 * Assume that a child is a member if its parent is. The module's news of the birth comes
	 * after this record, and corrects that where it is wrong.
	 */
	if (of_process && record->type == PERF_RECORD_FORK)
		set_member(membership, pid, membership->kind != PTCAP_FOLLOW_THREAD &&
			   is_member(membership, ((const struct perf_record_fork *)record)->ppid));
	if (is_member(membership, pid))
		records_copy(membership->out, record);
}

static void take_record(struct membership *membership, const struct perf_event_header *record)
{
	switch (record->type) {
	case RECORD_NEWS:
		take_news(membership, &((const struct news_record *)record)->entry);
		break;
	case PERF_RECORD_LOST:
		note_loss(membership, record_id(record)->time);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
		take_task_record(membership, record);
		break;
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
		records_copy(membership->out, record);
		break;
	default:
		break;
	}
}

/*
 * Ask the module whether @pid is still a member. A fork that gave the PID to another process may be
 * among the records that were lost.
 */
static bool module_follows(pid_t pid)
{
	int *tids;
	size_t count = sysfile_list(&tids, "/proc/%d/task", pid);
	bool follows = false;

	for (size_t i = 0; i < count && !follows; i++)
		follows = verb_holder(tids[i]) == getpid();
	free(tids);
	return follows;
}

static void describe_members(struct membership *membership, uint64_t now)
{
	scan_machine(membership);
	for (uint32_t pid = 1; pid < MAX_PID; pid++) {
		if (!membership->pids[pid / CHAR_BIT])
			pid |= CHAR_BIT - 1;
		if (!is_member(membership, pid))
			continue;
		if (module_follows((pid_t)pid))
			describe(membership, (pid_t)pid, now);
		else
			set_member(membership, pid, false);
	}
}

/*
 * Any process on the machine can fill the rings, and that must not spoil a capture for good. So
 * each member is described anew, which gives the gap an end.
 */
static void recover(struct membership *membership, uint64_t now)
{
	uint64_t since = membership->lost_since;

	describe_members(membership, now);
	ledger_add(membership->ledger, &(struct trace_gap){
		.owner = { -1, -1 }, .time = since, .duration_ns = now > since ? now - since : 0,
		.cause = PTCAP_GAP_SIDEBAND_LOST });
}

void membership_doubt(struct membership *membership)
{
	membership->is_outdated = true;
}

unsigned int membership_sift(struct membership *membership, struct records *records,
			     const struct ptcap_log_entry *news, size_t nr_news, uint64_t now)
{
	struct records *waiting = &membership->waiting;
	size_t taken = 0;

	records_put(waiting, records->buf, records->len);
	for (size_t i = 0; i < nr_news; i++) {
		const struct news_record record = { .header.type = RECORD_NEWS, .entry = news[i] };

		records_add(waiting, &record, sizeof(record), NULL,
			    &(struct perf_sample_id){ .time = news[i].time });
	}
	records_sort(waiting);

	records->len = 0;
	membership->out = records;
	membership->found = 0;
	membership->lost_since = 0;
	for_each_record(record, waiting) {
		if (record_id(record)->time > now)
			break;
		take_record(membership, record);
		taken += record->size;
	}
	records_drop(waiting, taken);
	if (membership->lost_since)
		recover(membership, now);
	else if (membership->is_outdated)
		describe_members(membership, now);
	membership->is_outdated = false;
	membership->has_started = true;
	return membership->found;
}
