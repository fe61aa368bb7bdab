/* SPDX-License-Identifier: GPL-2.0 */
/* The records that tell perf how to decode the trace: TIME_CONV and AUXTRACE_INFO. */
#ifndef PTCAP_RECORD_EVENTS_PT_INFO_H
#define PTCAP_RECORD_EVENTS_PT_INFO_H

#include "record/events/tracer.h"

void pt_info_add(struct records *records, const struct tracer *tracer);

#endif
