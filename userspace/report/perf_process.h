/* SPDX-License-Identifier: GPL-2.0 */
/* Running stock perf as the decoder. */
#ifndef PTCAP_REPORT_PERF_PROCESS_H
#define PTCAP_REPORT_PERF_PROCESS_H

#include <sys/types.h>

#include "report/call_log.h"

struct perf_process {
	int output;		/* see wire.h */

	/* private */
	const char *program;
	pid_t pid;
	int log;
};

/*
 * Decode the trace of @path that lies in @span, with the build-ID cache @cache, or perf's own if
 * that is NULL. After success, call perf_finish().
 */
int perf_start(struct perf_process *perf, const char *path, const char *cache,
	       struct time_span span);

/* Wait for perf to end, and explain its failure. If @err is set, kill perf and return @err. */
int perf_finish(struct perf_process *perf, int err);

#endif
