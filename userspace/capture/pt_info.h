/* SPDX-License-Identifier: GPL-2.0 */
/* The records that tell perf how to decode the trace: TIME_CONV and AUXTRACE_INFO. */
#ifndef PTCAP_CAPTURE_PT_INFO_H
#define PTCAP_CAPTURE_PT_INFO_H

#include "capture/tracer.h"

void pt_info_add(struct records *records, const struct tracer *tracer);

#endif
