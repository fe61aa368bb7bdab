/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A debugger that sets a breakpoint where a probe is takes the probe's INT3 for the program's own
 * byte, and puts it back when it detaches. If the probe is gone by then, the program dies of it.
 */
#ifndef PTCAP_PROBES_DEBUGGERS_H
#define PTCAP_PROBES_DEBUGGERS_H

#include <sys/types.h>

#include "util/numbers.h"

bool process_has_debugger(pid_t pid);

/* Start a process that keeps @descriptors open until none of @pids has a debugger. */
void debuggers_outlast(const struct number_set *pids, const struct number_set *descriptors);

#endif
