// SPDX-License-Identifier: GPL-2.0
#include "record/events/runs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "perfdata/scheduling.h"
#include "util/array.h"
#include "util/verbs.h"

/* All the untraced runs of one cause in one reading make one gap. */
struct untraced {
	enum ptcap_gap_cause cause;
	int32_t tid;		/* -1 if there were several */
	uint64_t from, until;	/* @from is 0 if there was none */
};

struct runs {
	int cpu;
	struct ledger *ledger;
	bool is_busy;
	/* The name of the other thread in the next entry, or empty */
	char name[sizeof(((struct ptcap_switch *)NULL)->other_name)];
	struct untraced no_event, own_event;
	struct untraced *open;	/* @no_event or @own_event until the next entry, or NULL */
};

struct runs *runs_new(int cpu, struct ledger *ledger)
{
	struct runs *runs = xmalloc(sizeof(*runs));

	*runs = (struct runs){ .cpu = cpu, .ledger = ledger, .no_event.cause = PTCAP_GAP_CPU_HOTPLUG,
			       .own_event.cause = PTCAP_GAP_NOT_FOLLOWED };
	return runs;
}

void runs_free(struct runs *runs)
{
	free(runs);
}

void runs_forget(struct runs *runs)
{
	runs->name[0] = '\0';
	runs->is_busy = true;
}

bool runs_is_busy(const struct runs *runs)
{
	return runs->is_busy;
}

static struct perf_sample_id id_of(const struct runs *runs, const struct ptcap_log_entry *entry)
{
	return (struct perf_sample_id){ .pid = entry->pid, .tid = entry->tid, .time = entry->time,
					.cpu = runs->cpu, .id = ID_TRACE };
}

static void add_switch(struct runs *runs, const struct ptcap_log_entry *entry, struct records *out)
{
	static const uint8_t reasons[] = {
		[PTCAP_LOG_IN] = PTCAP_IN_RUNNABLE,
		[PTCAP_LOG_IN_WOKEN] = PTCAP_IN_WOKEN,
		[PTCAP_LOG_IN_WOKEN_BY_INTERRUPT] = PTCAP_IN_WOKEN_BY_INTERRUPT,
		[PTCAP_LOG_OUT_PREEMPTED] = PTCAP_OUT_PREEMPTED,
		[PTCAP_LOG_OUT_SLEEPING] = PTCAP_OUT_SLEEPING,
		[PTCAP_LOG_OUT_BLOCKED] = PTCAP_OUT_BLOCKED,
		[PTCAP_LOG_OUT_STOPPED] = PTCAP_OUT_STOPPED,
		[PTCAP_LOG_OUT_GONE] = PTCAP_OUT_GONE,
	};
	const struct perf_sample_id id = id_of(runs, entry);
	struct ptcap_switch record = {
		.header.type = PERF_RECORD_SWITCH, .magic = PTCAP_SWITCH_MAGIC,
		.reason = reasons[entry->type], .syscall = -1,
		.other_pid = entry->other_pid, .other_tid = entry->other_tid,
	};

	runs->is_busy = entry->type < PTCAP_LOG_OUT_PREEMPTED;
	if (!runs->is_busy) {
		record.header.misc = PERF_RECORD_MISC_SWITCH_OUT;
		record.syscall = entry->syscall;
		record.flags = entry->flags & PTCAP_LOG_SYSCALL_32 ? PTCAP_SWITCH_SYSCALL_32 : 0;
	} else if (entry->type != PTCAP_LOG_IN) {
		record.woken_at = entry->time - ((uint64_t)entry->wake_delay << PTCAP_LOG_DELAY_SHIFT);
	}
	if (entry->type == PTCAP_LOG_OUT_PREEMPTED)
		record.header.misc |= PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	memcpy(record.other_name, runs->name, strnlen(runs->name, sizeof(runs->name) - 1));
	records_add(out, &record, sizeof(record), NULL, &id);
}

static void add_fault(struct runs *runs, const struct ptcap_log_entry *entry, struct records *out)
{
	const struct perf_sample_id id = id_of(runs, entry);
	const struct ptcap_fault record = { .header.type = PERF_RECORD_ITRACE_START, .pid = entry->pid,
					    .tid = entry->tid, .magic = PTCAP_FAULT_MAGIC, .ip = entry->ip };

	runs->is_busy = true;
	records_add(out, &record, sizeof(record), NULL, &id);
}

/* The module does not count the entries that it drops, so the record says 1. */
static void add_loss(struct runs *runs, const struct ptcap_log_entry *entry, struct records *out)
{
	const struct perf_record_lost record = { { .type = PERF_RECORD_LOST }, ID_TRACE, 1 };
	struct perf_sample_id id = id_of(runs, entry);

	id.pid = id.tid = -1;
	runs->is_busy = true;
	records_add(out, &record, sizeof(record), NULL, &id);
}

static void begin_untraced(struct runs *runs, struct untraced *untraced,
			   const struct ptcap_log_entry *entry)
{
	if (!untraced->from)
		*untraced = (struct untraced){ untraced->cause, (int32_t)entry->tid, entry->time, 0 };
	else if (untraced->tid != (int32_t)entry->tid)
		untraced->tid = -1;
	runs->open = untraced;
}

static void convert(struct runs *runs, const struct ptcap_log_entry *entry, struct records *out)
{
	if (runs->open)
		runs->open->until = entry->time;
	runs->open = NULL;

	switch (entry->type) {
	case PTCAP_LOG_NAME:
		memcpy(runs->name, entry->name, sizeof(runs->name));
		return;
	case PTCAP_LOG_IN ... PTCAP_LOG_OUT_GONE:
		add_switch(runs, entry, out);
		break;
	case PTCAP_LOG_FAULT:
		add_fault(runs, entry, out);
		break;
	case PTCAP_LOG_LOST:
		add_loss(runs, entry, out);
		break;
	case PTCAP_LOG_NO_EVENT:
		begin_untraced(runs, &runs->no_event, entry);
		break;
	case PTCAP_LOG_OWN_EVENT:
		begin_untraced(runs, &runs->own_event, entry);
		break;
	default:
		break;
	}
	runs->name[0] = '\0';
}

/* A run that is still untraced goes on in the gap of the next reading. */
static void enter_untraced(struct runs *runs, struct untraced *untraced)
{
	struct trace_gap gap = { .owner = { runs->cpu, untraced->tid }, .time = untraced->from,
				 .cause = untraced->cause };

	if (!untraced->from)
		return;
	if (runs->open == untraced)
		verb_perform_once(PTCAP_VERB_CLOCK, &untraced->until);
	untraced->until = MAX(untraced->until, untraced->from + 1);
	gap.duration_ns = untraced->until - untraced->from;
	ledger_add(runs->ledger, &gap);
	untraced->from = runs->open == untraced ? untraced->until : 0;
}

void runs_convert(struct runs *runs, const struct ptcap_log_entry *entries, size_t count,
		  struct records *out)
{
	for (size_t i = 0; i < count; i++)
		convert(runs, &entries[i], out);
	enter_untraced(runs, &runs->no_event);
	enter_untraced(runs, &runs->own_event);
}
