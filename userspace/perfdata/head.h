/* SPDX-License-Identifier: GPL-2.0 */
/* Writes what precedes the data in perf.data, in the file form and in the pipe form. */
#ifndef PTCAP_PERFDATA_HEAD_H
#define PTCAP_PERFDATA_HEAD_H

#include "perfdata/features.h"

#define LAST_FEATURE PERF_FEATURE_CLOCK_DATA

/* A writer keeps this much of the file's head, so that it can move the end of the data. */
struct file_head {
	struct perf_file_header header;
	struct perf_file_section table[LAST_FEATURE + 1];	/* the build IDs are first */
	size_t table_size;
};

/* These fill @out, which is empty. */
void head_add_file(struct records *out, struct file_head *head,
		   const struct file_description *description, const struct records *build_ids);
void head_add_pipe(struct records *out, const struct file_description *description,
		   const struct records *build_ids);

#endif
