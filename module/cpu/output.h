/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of an AUX transaction: begin, any number of resume and pause, end. For context.c. */
#ifndef PTCAP_OUTPUT_H
#define PTCAP_OUTPUT_H

#include "cpu/context.h"

void pt_output_begin(struct pt *pt, bool wanted_now);
void pt_output_resume(struct pt *pt);
void pt_output_pause(struct pt *pt);
void pt_output_end(struct pt *pt);

#endif
