/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the rings of one CPU, and turns their records into those of the file. */
#ifndef PTCAP_RECORD_EVENTS_RINGS_H
#define PTCAP_RECORD_EVENTS_RINGS_H

#include "libptcap/ring.h"
#include "perfdata/records.h"
#include "record/events/log.h"
#include "record/events/runs.h"

/*
 * The main thread reads @tracking. It reads @trace too in a flight recorder, but
 * while the trace is streamed, that ring and its time belong to the CPU's drain.
 */
struct cpu_rings {
	int cpu;
	/* The trace, and the records that come often. A CPU outside -C leaves it unmapped. */
	struct ring trace;
	/* The records of mappings, names, forks and exits */
	struct ring tracking;
	/* If the module follows the target, the switches are in its log, which goes with @trace. */
	struct module_log *log;
	struct runs *runs;
	/* Switches from before this time are missing, with no PERF_RECORD_LOST for them. */
	uint64_t switches_from;

	/* When the CPU came online, if the tracking ring may lack its records since then; or 0. */
	uint64_t untracked_since;
	/*
	 * 1 more than the time for which the target had run here when the CPU was seen offline; or
	 * 0.
	 */
	uint64_t ran_until_offline;

	/* private: the time of each ring's last record */
	uint64_t trace_time, tracking_time;
	bool may_have_run;	/* a member may have run here since cpu_rings_publish() */
};

/*
 * These move a ring's records to the end of @out. Wherever the kernel has dropped some,
 * there is one PERF_RECORD_LOST, with the time of the record before it. They return
 * true if perf's own ring has dropped any.
 */
bool cpu_rings_read_trace(struct cpu_rings *rings, struct records *out);
bool cpu_rings_read_tracking(struct cpu_rings *rings, struct records *out);

/*
 * When the module follows the target, a switch does not publish aux_head. This function does, but
 * it interrupts the CPU only if a member has run there.
 */
void cpu_rings_publish(struct cpu_rings *rings);

void cpu_rings_close(struct cpu_rings *rings);

/* Returns the end of the trace that @record, a PERF_RECORD_AUX, reports, with its time and thread. */
struct trace_break cpu_rings_record_end(const struct cpu_rings *rings,
					const struct perf_event_header *record);

#endif
