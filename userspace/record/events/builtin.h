/* SPDX-License-Identifier: GPL-2.0 */
/* All that works round the kernel's own driver, intel_pt. */
#ifndef PTCAP_RECORD_EVENTS_BUILTIN_H
#define PTCAP_RECORD_EVENTS_BUILTIN_H

#include "libptcap/copy.h"
#include "record/events/tracer.h"

/*
 * A full buffer disables a trace event, and its switches would then go unseen. So this clears
 * context_switch in @trace, and returns a dummy event that records the switches.
 */
struct perf_event_attr builtin_split_switches(const struct tracer *tracer,
					      struct perf_event_attr *trace);

/* What is known of the driver's state on one CPU. One thread at a time may use it. */
struct builtin;

/*
 * Returns NULL if the trace is ptcap's own. Of the functions below, only builtin_free() takes NULL.
 */
struct builtin *builtin_new(const struct tracer *tracer, struct cpu_rings *rings);
void builtin_free(struct builtin *builtin);

/* The driver has reported the break @end. Returns whether the trace is to be cut there. */
bool builtin_note_break(struct builtin *builtin, struct trace_break *end);

/* Records of the CPU's trace ring were dropped. */
void builtin_note_lost_records(struct builtin *builtin);

/* Enable the events that perf may have disabled since the last call, unless the trace has ended. */
void builtin_restart(struct builtin *builtin);

/* For a stream: the trace from @tail to @head has been written, and its room is free. */
void builtin_release(struct builtin *builtin, uint64_t tail, uint64_t head);

/* For a stream that has ended: enter in the ledger what may be missing. */
void builtin_finish(struct builtin *builtin);

/* For a snapshot: as aux_copy_by_position(). */
int builtin_copy(struct builtin *builtin, struct aux_bookmark *bookmark, struct aux_copy *copy);

/*
 * Call it after builtin_copy(), once the CPU's records have been read. It takes out of @copy what
 * cannot be trusted, and enters in the ledger what may be missing since the time @last_copy.
 */
void builtin_check_copy(struct builtin *builtin, struct aux_copy *copy, uint64_t last_copy);

#endif
