// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel removes a thread's events at an exec that leaves it undumpable: one that
 * changes its credentials, or of a file that it may not read. It logs that as an exit,
 * after the new name and before the first mapping (begin_new_exec() in fs/exec.c).
 */
#include "record/events/detach.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"

struct detach_finder {
	struct ledger *ledger;
	struct trace_gap *execs;	/* execs after which no mapping has come yet */
	size_t nr_execs;
};

struct detach_finder *detach_finder_new(struct ledger *ledger)
{
	struct detach_finder *finder = xcalloc(1, sizeof(*finder));

	finder->ledger = ledger;
	return finder;
}

static void note_exec(struct detach_finder *finder, const struct perf_record_comm *comm)
{
	const struct perf_sample_id *id = record_id(&comm->header);
	struct trace_gap *gap = ARRAY_APPEND(finder->execs, finder->nr_execs);

	*gap = (struct trace_gap){ .owner = { (int32_t)id->cpu, (int32_t)comm->tid },
				   .time = id->time, .cause = PTCAP_GAP_DETACHED };
	snprintf(gap->program, sizeof(gap->program), "%s", comm->comm);
}

static bool take_exec(struct detach_finder *finder, uint32_t tid, struct trace_gap *gap)
{
	for (size_t i = 0; i < finder->nr_execs; i++) {
		if ((uint32_t)finder->execs[i].owner.tid != tid)
			continue;
		*gap = finder->execs[i];
		finder->execs[i] = finder->execs[--finder->nr_execs];
		return true;
	}
	return false;
}

void detach_finder_add(struct detach_finder *finder, const struct perf_event_header *record)
{
	struct trace_gap gap;

	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		note_exec(finder, (const void *)record);
	else if (record->type == PERF_RECORD_MMAP2)
		take_exec(finder, record_id(record)->tid, &gap);
	else if (record->type == PERF_RECORD_EXIT && take_exec(finder, record_id(record)->tid, &gap))
		ledger_add(finder->ledger, &gap);
	else if (record->type == PERF_RECORD_LOST)
		finder->nr_execs = 0;	/* Their mappings may be among what was lost. */
}

void detach_finder_free(struct detach_finder *finder)
{
	free(finder->execs);
	free(finder);
}
