/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owns the AUX transaction of a CPU. context.c alone calls it: begin, then resume
 * and pause any number of times, then end.
 */
#ifndef PTCAP_OUTPUT_H
#define PTCAP_OUTPUT_H

#include "core/cpu.h"

void pt_output_begin(struct pt *pt, bool wanted_now);
void pt_output_resume(struct pt *pt);
void pt_output_pause(struct pt *pt);
void pt_output_end(struct pt *pt);

#endif
