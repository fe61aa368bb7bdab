// SPDX-License-Identifier: GPL-2.0
#include "report/schedule.h"

#include <stdio.h>
#include <stdlib.h>

#include "perfdata/scheduling.h"
#include "util/array.h"

/* Each array whose elements begin with a moment is sorted by it: by owner, and then by time. */
struct moment {
	int32_t owner;		/* a thread or a CPU */
	uint64_t time;
};

struct logged_switch {
	struct moment at;
	struct ptcap_switch details;
};

struct fault {
	struct moment at;
	uint64_t address;
};

struct thread_name {
	struct moment at;
	char text[COMM_LEN];
};

struct schedule {
	const struct perf_contents *contents;
	struct wait *waits;		/* by thread and time */
	struct fault *faults;
	struct thread_name *names;
	struct time_span *blind;	/* in order, and apart */
	size_t nr_waits, nr_faults, nr_names, nr_blind;
};

/* These are needed only while the file is read. */
struct switches {
	struct logged_switch *logged;
	struct moment *by_cpu;
	size_t nr_logged, count;
};

static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return a->owner != b->owner ? ORDER(a->owner, b->owner) : ORDER(a->time, b->time);
}

#define SORT_MOMENTS(array, count) \
	((count) ? qsort(array, count, sizeof(*(array)), compare_moments) : (void)0)

/* The index of the first element that is not before that moment */
#define FIND_MOMENT(array, count, owner, time) \
	BISECT(i_, count, compare_moments(&(array)[i_], &(struct moment){ owner, time }) < 0)

static void read_record(struct schedule *schedule, struct switches *switches, struct span span)
{
	/* The file's bytes need not be aligned. */
	union {
		struct perf_event_header header;
		struct perf_record_comm comm;
		struct ptcap_switch details;
		char bytes[sizeof(struct perf_record_comm) + COMM_LEN];
	} record;
	const struct ptcap_fault *fault;
	struct perf_sample_id id;
	struct moment at;

	if (span.len < sizeof(record.header) + sizeof(id))
		return;
	span_read(span, &record, sizeof(record));
	span_read(span_from(span, span.len - sizeof(id)), &id, sizeof(id));
	at = (struct moment){ id.tid, id.time };
	fault = ptcap_fault_of(&record.header);

	if (record.header.type == PERF_RECORD_SWITCH ||
	    record.header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		*ARRAY_APPEND(switches->by_cpu, switches->count) = (struct moment){ id.cpu, id.time };
	if (ptcap_switch_of(&record.header)) {
		*ARRAY_APPEND(switches->logged, switches->nr_logged) =
			(struct logged_switch){ at, record.details };
	} else if (fault) {
		*ARRAY_APPEND(schedule->faults, schedule->nr_faults) = (struct fault){ at, fault->ip };
	} else if (record.header.type == PERF_RECORD_COMM) {
		struct thread_name *name = ARRAY_APPEND(schedule->names, schedule->nr_names);

		name->at = (struct moment){ record.comm.tid, id.time };
		memcpy(name->text, record.bytes + sizeof(record.comm), COMM_LEN - 1);
	}
}

static void set_other(struct wait *wait, const struct ptcap_switch *details)
{
	wait->by_tid = details->other_tid;
	memcpy(wait->by_name, details->other_name, COMM_LEN - 1);
}

static struct wait *add_wait(struct schedule *schedule, int32_t tid, uint64_t start)
{
	struct wait *wait = ARRAY_APPEND(schedule->waits, schedule->nr_waits);

	*wait = (struct wait){ .id = schedule->nr_waits, .tid = tid, .span = { start, UINT64_MAX },
			       .syscall = -1 };
	return wait;
}

static void pair_switches(struct schedule *schedule, const struct switches *switches)
{
	struct wait *open = NULL;

	for (size_t i = 0; i < switches->nr_logged; i++) {
		const struct ptcap_switch *details = &switches->logged[i].details;
		struct moment at = switches->logged[i].at;

		if (open && open->tid != at.owner)
			open = NULL;
		if (details->reason >= PTCAP_OUT_PREEMPTED) {
			if (open)
				open->span.end = at.time - 1;
			open = add_wait(schedule, at.owner, at.time);
			open->syscall = details->flags & PTCAP_SWITCH_SYSCALL_32 ? -1 : details->syscall;
			open->preempted = details->reason == PTCAP_OUT_PREEMPTED;
			if (open->preempted)
				set_other(open, details);
			continue;
		}
		if (!open)
			open = add_wait(schedule, at.owner, 0);
		open->span.end = at.time;
		if (details->reason != PTCAP_IN_RUNNABLE && !open->preempted) {
			open->woken_at = details->woken_at;
			open->by_interrupt = details->reason == PTCAP_IN_WOKEN_BY_INTERRUPT;
			if (!open->by_interrupt)
				set_other(open, details);
		}
		open = NULL;
	}
}

static int compare_spans(const void *a, const void *b)
{
	return ORDER(((const struct time_span *)a)->start, ((const struct time_span *)b)->start);
}

/*
 * Find the spans for which records of switches may have been overwritten. Each ends with its cut,
 * or earlier, at the first switch that the file has of that CPU after the cut's start.
 */
static void find_blind_spans(struct schedule *schedule, const struct switches *switches,
			     const struct cuts *cuts)
{
	size_t last = 0;

	for (const struct cut *cut = cuts->all; cut < cuts->all + cuts->count; cut++) {
		size_t next = FIND_MOMENT(switches->by_cpu, switches->count, cut->owner.cpu,
					  cut->span.start + 1);
		struct time_span span = cut->span;

		if (cut->cause != PTCAP_GAP_OVERWRITTEN || cut->owner.cpu < 0)
			continue;
		if (next < switches->count && switches->by_cpu[next].owner == cut->owner.cpu)
			span.end = MIN(span.end, switches->by_cpu[next].time);
		*ARRAY_APPEND(schedule->blind, schedule->nr_blind) = span;
	}
	if (!schedule->nr_blind)
		return;
	qsort(schedule->blind, schedule->nr_blind, sizeof(*schedule->blind), compare_spans);
	for (size_t i = 1; i < schedule->nr_blind; i++) {
		if (schedule->blind[i].start > schedule->blind[last].end)
			schedule->blind[++last] = schedule->blind[i];
		else
			schedule->blind[last].end = MAX(schedule->blind[last].end,
							schedule->blind[i].end);
	}
	schedule->nr_blind = last + 1;
}

struct schedule *schedule_read(const struct perf_contents *contents, const struct cuts *cuts)
{
	struct schedule *schedule = xcalloc(1, sizeof(*schedule));
	struct switches switches = { 0 };
	struct perf_record record;
	struct perf_reader reader;

	schedule->contents = contents;
	/* Only in ptcap's files do all records end alike. */
	if (contents->writer_version && !perf_contents_reread(contents, &reader))
		while (perf_reader_next(&reader, &record) > 0)
			read_record(schedule, &switches, record.span);
	SORT_MOMENTS(switches.logged, switches.nr_logged);
	SORT_MOMENTS(switches.by_cpu, switches.count);
	SORT_MOMENTS(schedule->faults, schedule->nr_faults);
	SORT_MOMENTS(schedule->names, schedule->nr_names);
	pair_switches(schedule, &switches);
	find_blind_spans(schedule, &switches, cuts);
	free(switches.logged);
	free(switches.by_cpu);
	return schedule;
}

void schedule_free(struct schedule *schedule)
{
	if (!schedule)
		return;
	free(schedule->waits);
	free(schedule->faults);
	free(schedule->names);
	free(schedule->blind);
	free(schedule);
}

bool schedule_has_log(const struct schedule *schedule)
{
	return schedule->nr_waits;
}

const struct wait *schedule_wait(const struct schedule *schedule, uint32_t id)
{
	return id && id <= schedule->nr_waits ? &schedule->waits[id - 1] : NULL;
}

/* The index of the first wait of @tid that has not ended before @time */
static size_t find_wait(const struct schedule *schedule, int32_t tid, uint64_t time)
{
	const struct wait *waits = schedule->waits;

	return BISECT(i, schedule->nr_waits,
		      waits[i].tid < tid || (waits[i].tid == tid && waits[i].span.end < time));
}

const struct wait *schedule_wait_at(const struct schedule *schedule, int32_t tid, uint64_t time)
{
	const struct wait *wait = schedule_wait(schedule, find_wait(schedule, tid, time) + 1);

	return wait && wait->tid == tid && wait->span.start <= time ? wait : NULL;
}

/* The target's own threads have no name here, and are told apart by their IDs. */
static int compare_displacers(const struct wait *a, const struct wait *b)
{
	return strcmp(a->by_name, b->by_name) ?: a->by_name[0] ? 0 : ORDER(a->by_tid, b->by_tid);
}

static int compare_preemptions(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return compare_displacers(a, b) ?: ORDER(span_length(a->span), span_length(b->span));
}

const struct wait *schedule_main_preemption(const struct schedule *schedule, int32_t tid,
					    struct time_span span)
{
	struct wait *found = NULL;
	uint64_t total = 0, most = 0;
	size_t count = 0;
	uint32_t id = 0;

	for (size_t i = find_wait(schedule, tid, span.start); i < schedule->nr_waits; i++) {
		struct wait wait = schedule->waits[i];

		if (wait.tid != tid || wait.span.start > span.end)
			break;
		wait.span = span_overlap(wait.span, span);
		if (wait.preempted && wait.by_tid)
			*ARRAY_APPEND(found, count) = wait;
	}
	if (count)
		qsort(found, count, sizeof(*found), compare_preemptions);
	for (size_t i = 0; i < count; i++) {
		if (i && compare_displacers(&found[i - 1], &found[i]))
			total = 0;
		total += span_length(found[i].span);
		if (total > most) {
			most = total;
			id = found[i].id;
		}
	}
	free(found);
	return schedule_wait(schedule, id);
}

bool schedule_has_fault(const struct schedule *schedule, int32_t tid, uint64_t address,
			struct time_span span)
{
	for (size_t i = FIND_MOMENT(schedule->faults, schedule->nr_faults, tid, span.start);
	     i < schedule->nr_faults; i++) {
		const struct fault *fault = &schedule->faults[i];

		if (fault->at.owner != tid || fault->at.time > span.end)
			break;
		if (fault->address == address)
			return true;
	}
	return false;
}

const char *schedule_name_of(const struct schedule *schedule, int32_t tid)
{
	size_t after = FIND_MOMENT(schedule->names, schedule->nr_names, tid, UINT64_MAX);

	if (!after || schedule->names[after - 1].at.owner != tid)
		return NULL;
	return schedule->names[after - 1].text;
}

/*
 * Tells whether @span lies in a timed call whose trace the recorder found complete. The recorder
 * saw the switches before they were overwritten, so the thread cannot have run unseen.
 */
static bool is_vouched_for(const struct perf_contents *contents, int32_t tid, struct time_span span)
{
	size_t next = BISECT(i, contents->nr_snapshots, contents->snapshots[i].note.time < span.end);
	const struct ptcap_note_snapshot *note;

	if (next == contents->nr_snapshots)
		return false;
	note = &contents->snapshots[next].note;
	return (note->flags & PTCAP_SNAPSHOT_COMPLETE) && note->tid == tid &&
	       note->time - span.start <= note->duration_ns;
}

struct time_span schedule_blind_part(const struct schedule *schedule, int32_t tid,
				     struct time_span span)
{
	const struct time_span *blind = schedule->blind;
	size_t first = BISECT(i, schedule->nr_blind, blind[i].end <= span.start);
	size_t end = BISECT(i, schedule->nr_blind, blind[i].start < span.end);

	if (first >= end || is_vouched_for(schedule->contents, tid, span))
		return (struct time_span){ 0 };
	return span_overlap(span, (struct time_span){ blind[first].start, blind[end - 1].end });
}
