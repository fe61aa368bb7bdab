// SPDX-License-Identifier: GPL-2.0
#include "record/events/rings.h"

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

bool cpu_rings_read_trace(struct cpu_rings *rings, struct records *out)
{
	return read_ring(&rings->trace, rings->cpu, ID_TRACE, &rings->trace_time, out);
}

bool cpu_rings_read_tracking(struct cpu_rings *rings, struct records *out)
{
	return read_ring(&rings->tracking, rings->cpu, ID_TRACKING, &rings->tracking_time, out);
}

struct trace_break cpu_rings_record_end(const struct cpu_rings *rings,
					const struct perf_event_header *record)
{
	struct trace_break end = ring_record_end(&rings->trace, record);
	const struct perf_sample_id *id = record_id(record);

	end.time = id->time;
	end.pid = id->pid;
	end.tid = id->tid;
	return end;
}
