/* SPDX-License-Identifier: GPL-2.0 */
/* Knows the forms that a capture has on disk: a file, or with the kernel's text a directory. */
#ifndef PTCAP_PERFDATA_TRACE_PATH_H
#define PTCAP_PERFDATA_TRACE_PATH_H

#include <stdint.h>

#include "util/outfile.h"

/* These extend the outfile_ functions of the same names. What a commit replaces becomes PATH.old. */
int trace_prepare(struct outfile *file, const char *path);
int trace_create(struct outfile *file, bool with_kcore);
int trace_commit(struct outfile *file);

/*
 * For both of these, @path is a file, or the directory of a kernel trace. remove_trace() removes
 * only a trace's own files from a directory, and returns -errno with no error text.
 */
uint64_t trace_size(const char *path);
int remove_trace(const char *path);

#endif
