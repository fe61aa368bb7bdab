// SPDX-License-Identifier: GPL-2.0
#include "record/events/rings.h"

#include <stdlib.h>

#include "util/verbs.h"

struct reading {
	struct records *out;
	struct perf_sample_id id;	/* for a loss that comes next */
};

static void take(void *context, const struct perf_event_header *record, uint64_t lost)
{
	struct reading *reading = context;
	const struct perf_record_lost notice = { { .type = PERF_RECORD_LOST }, reading->id.id, lost };

	if (!record) {
		records_add(reading->out, &notice, sizeof(notice), NULL, &reading->id);
		return;
	}
	record_id(records_put(reading->out, record, record->size))->id = reading->id.id;
	reading->id.time = record_id(record)->time;
}

static bool read_ring(struct ring *ring, int cpu, enum event_id id, uint64_t *time,
		      struct records *out)
{
	struct reading reading = { out, { .pid = -1, .tid = -1, .time = *time, .cpu = cpu, .id = id } };
	bool lost = ring_read(ring, take, &reading);

	*time = reading.id.time;
	return lost;
}

static void read_log(struct cpu_rings *rings, struct records *out)
{
	struct log_entries entries;

	module_log_take_wakeup(rings->log);
	entries = module_log_read(rings->log);
	if (entries.lapped) {
		runs_forget(rings->runs);
		/* With no entry left, the log has lapped while it was being read. */
		if (entries.count)
			rings->switches_from = entries.list[0].time;
		else
			verb_perform_once(PTCAP_VERB_CLOCK, &rings->switches_from);
	}
	runs_convert(rings->runs, entries.list, entries.count, out);
	rings->may_have_run |= entries.count > 0;
	free(entries.list);
}

bool cpu_rings_read_trace(struct cpu_rings *rings, struct records *out)
{
	bool lost = read_ring(&rings->trace, rings->cpu, ID_TRACE, &rings->trace_time, out);

	if (rings->log)
		read_log(rings, out);
	return lost;
}

void cpu_rings_publish(struct cpu_rings *rings)
{
	if (rings->may_have_run || runs_is_busy(rings->runs) || !module_log_is_empty(rings->log))
		ring_publish_head(&rings->trace);
	rings->may_have_run = false;
}

void cpu_rings_close(struct cpu_rings *rings)
{
	ring_close(&rings->trace);
	ring_close(&rings->tracking);
	module_log_free(rings->log);
	runs_free(rings->runs);
}

bool cpu_rings_read_tracking(struct cpu_rings *rings, struct records *out)
{
	return read_ring(&rings->tracking, rings->cpu, ID_TRACKING, &rings->tracking_time, out);
}

struct trace_break cpu_rings_record_end(const struct cpu_rings *rings,
					const struct perf_event_header *record)
{
	struct trace_break end = ring_record_end(record);
	const struct perf_sample_id *id = record_id(record);

	end.time = id->time;
	/* The event of a following capture names whichever thread was running, the target's or not. */
	end.pid = rings->log ? UINT32_MAX : id->pid;
	end.tid = rings->log ? UINT32_MAX : id->tid;
	return end;
}
