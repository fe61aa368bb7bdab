/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies the running kernel's text, as it is patched, in the form that
 * perf record --kcore gives it.
 */
#ifndef PTCAP_PERFDATA_KCORE_H
#define PTCAP_PERFDATA_KCORE_H

#include "perfdata/records.h"

/* Fails, with the reason, if this process cannot read the text. */
int kcore_check(void);

/* Fill @directory's PERF_DIR_KCORE, and add the record that maps the kernel. */
int kcore_copy(const char *directory, struct records *records);

#endif
