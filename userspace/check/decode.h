/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a trace of this process with libipt, to find the workload's calls in it. */
#ifndef PTCAP_CHECK_DECODE_H
#define PTCAP_CHECK_DECODE_H

#include "check/calls.h"
#include "check/workload.h"

/*
 * Add the calls in @trace, from its first PSB on, to @seen. An overflow adds a
 * gap, and is counted. @filter is the range that the CPU was told to keep, or
 * NULL. Any error of the decoder is a failure.
 */
int decode_calls(unsigned char *trace, size_t len, const struct code_range *filter,
		 struct calls *seen, size_t *overflows);

/* Where in its file the code at @address lies. */
uint64_t decode_file_offset(uint64_t address);

#endif
