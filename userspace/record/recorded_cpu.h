/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which of a CPU's copied trace goes into a snapshot's file, and writes it with its gaps. */
#ifndef PTCAP_RECORD_RECORDED_CPU_H
#define PTCAP_RECORD_RECORDED_CPU_H

#include "record/recorder_state.h"

void recorded_add_gap(struct recorded_cpu *cpu, struct gap gap);
void recorded_drop_gaps(struct recorded_cpu *cpu, size_t count);

/* Returns the time of the PSB at @from in the copy, or 0 if the trace does not tell. */
uint64_t recorded_psb_time(const struct recorder *recorder, const struct recorded_cpu *cpu,
			   size_t from);

/* Moves copy.fresh to where writing begins. Returns its time, or 0 if that is not known. */
uint64_t recorded_choose_start(const struct recorder *recorder, struct recorded_cpu *cpu,
			       bool started);

int recorded_write(const struct recorder *recorder, struct recorded_cpu *cpu,
		   struct stream_writer *stream);

#endif
