/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a trace of this process with libipt, to find the workload's calls in it. */
#ifndef PTCAP_CHECK_DECODE_H
#define PTCAP_CHECK_DECODE_H

#include "check/calls.h"
#include "check/workload.h"

/* How to decode, and what the decoder found besides calls. Start with it zeroed. */
struct decoding {
	/* The range of the address filter, or an empty range if there was none */
	struct code_range filter;
	/* Read the packets and follow no code, which is fast, and finds no direct call. */
	bool packets_only;
	/* Note the TSC of each call before the first gap, for a trace with this attr.config. */
	bool timed;
	uint64_t config;

	size_t overflows;
	/* After an overflow, erratum SKD010 has made the trace useless up to the next PSB. */
	bool skipped;
	uint64_t *times;
	size_t nr_times;
};

/* Whether the calls of @leaf can be found with the filter and the method of @decoding */
bool decode_finds(const struct decoding *decoding, uint8_t leaf);

/*
 * Add the calls in @trace, from its first PSB on, to @seen. An overflow adds a
 * gap, and is counted. Any error of the decoder is a failure.
 */
int decode_calls(struct decoding *decoding, unsigned char *trace, size_t len, struct calls *seen);

/* The TSC ticks between two MTC packets under @config, or 0 if there are none */
uint64_t decode_resolution(uint64_t config);

/* Where in its file the code at @address lies. */
uint64_t decode_file_offset(uint64_t address);

#endif
