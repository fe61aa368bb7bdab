/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the two rings of one CPU, and turns their records into those of the file. */
#ifndef PTCAP_RECORD_EVENTS_RINGS_H
#define PTCAP_RECORD_EVENTS_RINGS_H

#include "libptcap/ring.h"
#include "perfdata/records.h"

/*
 * The main thread reads @tracking. It reads @trace too in a flight recorder, but
 * while the trace is streamed, that ring and its time belong to the CPU's drain.
 */
struct cpu_rings {
	int cpu;
	/* It has the trace, and the records that come often. A CPU outside -C leaves it unmapped. */
	struct ring trace;
	/* It has the records that need prompt action: mappings, names, forks and exits. */
	struct ring tracking;

	/* private: the time of each ring's last record */
	uint64_t trace_time, tracking_time;
};

/*
 * These move a ring's records to the end of @out. Wherever the kernel has dropped some,
 * there is one PERF_RECORD_LOST, with the time of the record before it. They return
 * true if they added any of those.
 */
bool cpu_rings_read_trace(struct cpu_rings *rings, struct records *out);
bool cpu_rings_read_tracking(struct cpu_rings *rings, struct records *out);

#endif
