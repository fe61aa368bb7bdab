/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture says on stderr of the calls that its triggers time. */
#ifndef PTCAP_CLI_TIMING_TEXT_H
#define PTCAP_CLI_TIMING_TEXT_H

#include "probes/timings.h"

void timing_print_threshold(const struct timing *timing, bool is_first);

/* The count, the percentiles and a row for each power of two; or why there are none. */
void timing_print_histogram(const struct timing *timing);

#endif
