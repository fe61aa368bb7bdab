/* SPDX-License-Identifier: GPL-2.0 */
/* What the flight recorder keeps from one snapshot to the next. Only its own files include this. */
#ifndef PTCAP_RECORD_RECORDER_STATE_H
#define PTCAP_RECORD_RECORDER_STATE_H

#include "libptcap/copy.h"
#include "record/output.h"
#include "sideband/history.h"
#include "sideband/jit.h"
#include "sideband/switches.h"

struct gap {
	uint64_t offset;
	enum ptcap_gap_cause cause;
	struct perf_sample_id id;
};

/* What is kept of one CPU */
struct recorded_cpu {
	struct cpu_rings *rings;
	struct switch_log switches;
	struct aux_bookmark mark;
	struct aux_copy copy;
	/* What the two would be if the next snapshot had been taken at spare_copied_at */
	struct aux_bookmark spare_mark;
	struct aux_copy spare;
	/* Those that no snapshot has passed yet, by offset */
	struct gap *gaps;
	size_t nr_gaps;
	/* When its last trace was copied */
	uint64_t copied_at;
	/* The end of the last stretch of time that the file has no trace of */
	uint64_t lost_until;
	/* Trace before this offset would pass for whole, and is not. */
	uint64_t floor;
	/* When intel_pt may last have moved its head back, and whether it ever said so */
	uint64_t rewound_at;
	bool was_disabled;
	/* The time of its first trace in the file: 0 if not known, UINT64_MAX if there is none */
	uint64_t begins_at;
	/* With --switch-output, no later file has trace from before this time. */
	uint64_t needed_from;
};

struct recorder {
	struct tracer *tracer;
	struct output *output;
	struct history history;
	struct jit jit;
	struct records scratch;
	struct snapshot snapshot;
	uint64_t started_at, copied_at, spare_copied_at;
	/* The last thaw, and the last before the snapshot that is being taken */
	uint64_t thawed_at, earlier_thaw;
	/* The trace is whole only from this time on. */
	uint64_t enabled_at;
	struct recorded_cpu cpus[];
};

#define for_each_recorded(cpu, recorder)                   \
	for (struct recorded_cpu *cpu = (recorder)->cpus;  \
	     cpu < (recorder)->cpus + (recorder)->tracer->nr_traced; (cpu)++)

static inline struct perf_sample_id id_at(const struct recorded_cpu *cpu, uint64_t time)
{
	return (struct perf_sample_id){ .pid = -1, .tid = -1, .time = time, .cpu = cpu->rings->cpu,
					.id = ID_TRACE };
}

static inline uint64_t now(const struct recorder *recorder)
{
	return tracer_now(recorder->tracer);
}

#endif
